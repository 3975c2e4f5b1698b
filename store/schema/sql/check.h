/* Gives an expression its types, and adds it to the definition's program. */
#ifndef SCHEMA_SQL_CHECK_H
#define SCHEMA_SQL_CHECK_H

#include "schema/parser.h"

/* Which clause an expression is in. That settles what its names and its text mean. */
enum clause {
    CLAUSE_SELECT, /* and WHERE */
    CLAUSE_DELETE,
    CLAUSE_EXPECT,
};

struct checker {
    struct parser *parser;
    enum clause clause;
    const uint32_t *item_syntax; /* the syntax node of each item of SELECT */
    struct name_index items;     /* gives their numbers */
    struct name_index inputs;
    bool is_optional; /* within coalesce */
};

/* Takes a syntax node, and returns the root. For DELETE WHEN and EXPECT, SELECT must have been
 * done. */
uint32_t check_expression(struct checker *checker, uint32_t number);

#endif
