/* Adds typed nodes to a definition's program, and converts one to the type that is wanted of it. */
#ifndef SCHEMA_SQL_EMIT_H
#define SCHEMA_SQL_EMIT_H

#include "schema/parser.h"

/* After a failure every node is node 0, which is a NULL. */
static inline struct expr_node *emitted_at(const struct parser *parser, uint32_t node)
{
    return &parser->schema->query.program.nodes[node];
}

/* Call it before any other. False if the parser has failed. */
bool emit_start(struct parser *parser);

/* `node` needs its op and type. Its arguments must be the last expressions to have been added. */
uint32_t emit_node(struct parser *parser, struct expr_node node, struct slice source,
                   const uint32_t *arguments, size_t count);

/* A node with one argument, and its source. */
uint32_t emit_around(struct parser *parser, enum expr_op op, struct type type, uint32_t argument);

/* `text` is a number or a date as SQL spells it, or else as the table's files do. */
uint32_t emit_constant(struct parser *parser, struct type type, const char *text,
                       struct slice source);

/* Reads text as another kind, or widens a date. Refuses any other difference of kinds. */
uint32_t emit_as(struct parser *parser, uint32_t node, enum type_kind kind);

uint32_t emit_as_text(struct parser *parser, uint32_t node);

/* Like "a number". */
const char *emit_describe(struct type type);

/* "SOURCE is a number, but WHY". */
void emit_refuse_type(struct parser *parser, uint32_t node, const char *why);

/*
 * Says that a node's text, if it has that type, will be read as `type`. A column that reaches it
 * unchanged, as through coalesce or trim, then gives what it would give if it were read directly.
 */
void emit_mark_as_value(struct parser *parser, uint32_t number, struct type type);

#endif
