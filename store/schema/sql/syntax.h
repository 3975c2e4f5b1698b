/*
 * Expressions as they are written: names are not looked up, and nothing has a type. What is only
 * another way to write something, such as BETWEEN, is already spelled out, so nodes can be shared.
 */
#ifndef SCHEMA_SQL_SYNTAX_H
#define SCHEMA_SQL_SYNTAX_H

#include "schema/query.h"

enum {
    SYNTAX_NESTING_MAX = 200,
    SYNTAX_HEIGHT_MAX = 500, /* a chain like a + b + c is as high as it is long */
};

/* OP_INPUT is any name, and OP_CONSTANT has a type unless it is in quotes. */
struct syntax_node {
    enum expr_op op;
    struct type type; /* of a constant or a cast */
    char *text;
    uint32_t index;
    struct slice source;
    uint32_t *arguments;
    size_t argument_count;
    unsigned height;
    bool any_case; /* ILIKE or ~* */
};

/* Node 0 stands in after a failure. Until they are resolved, the query's roots are numbers here. */
struct syntax_tree {
    struct syntax_node *nodes;
    size_t count;
    unsigned nesting;
};

#endif
