/* Builds a syntax tree. A node is known by its number, which is 0 after a failure. */
#ifndef SCHEMA_SQL_BUILD_H
#define SCHEMA_SQL_BUILD_H

#include "schema/parser.h"

#define SYNTAX_TOO_MANY                                                                            \
    "the expressions have over 20,000 parts together; to test against a long list, keep it in a "  \
    "table and use IN"

/* A node's source runs from `start` to the last token taken. */
uint32_t syntax_add(struct parser *parser, enum expr_op op, const char *start,
                    const uint32_t *arguments, size_t count);
void syntax_add_argument(struct parser *parser, uint32_t node, uint32_t argument);
uint32_t syntax_add_constant(struct parser *parser, enum type_kind kind, const char *text,
                             const char *start);
uint32_t syntax_add_name(struct parser *parser, char *name);

/* Makes a node's source end at the last token taken. Returns the node. */
uint32_t syntax_extend(struct parser *parser, uint32_t node);

/* For OP_IN_TABLE, once it has its arguments. */
void syntax_set_lookup(struct parser *parser, uint32_t node, struct lookup lookup);

static inline struct syntax_node *syntax_at(const struct parser *parser, uint32_t node)
{
    return &parser->syntax.nodes[node];
}

int syntax_init(struct syntax_tree *syntax);
void syntax_release(struct syntax_tree *syntax);

#endif
