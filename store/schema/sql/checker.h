/* The state of type checking, which all the expressions of a definition share. */
#ifndef SCHEMA_SQL_CHECKER_H
#define SCHEMA_SQL_CHECKER_H

#include "schema/parser.h"

/* Which clause an expression is in. That settles what its names and its text mean. */
enum clause {
    CLAUSE_SELECT, /* and WHERE */
    CLAUSE_DELETE,
    CLAUSE_EXPECT,
    CLAUSE_HOLD,
};

struct checker {
    struct parser *parser;
    enum clause clause;
    const uint32_t *item_syntax; /* the syntax node of each item of SELECT */
    struct name_index items;     /* gives their numbers */
    struct name_index inputs;
    bool is_optional; /* within coalesce */
};

#endif
