/* What a definition's SELECT, WHERE, DELETE WHEN, EXPECT and HOLD WHEN say. An expression is its
 * root's number. */
#ifndef SCHEMA_QUERY_H
#define SCHEMA_QUERY_H

#include "expr/program.h"

struct select_item {
    char *name;
    uint32_t root;
};

/* These numbers are stored. */
enum violation_action {
    VIOLATION_REJECT,
    VIOLATION_WARN,
    VIOLATION_HOLD,
};

struct expectation {
    uint32_t root;
    enum violation_action action;
};

/* What HOLD WHEN can ask of a batch. These numbers are stored; BATCH_COUNTS start at the last. */
enum batch_measure {
    MEASURE_CHANGED,
    MEASURE_EMPTIED,
    MEASURE_ROWS_BEFORE,
};

/* After rows_before, they are in the order of struct counts. */
#define BATCH_COUNTS                                                                               \
    "rows_before|rows|inserted|updated|unchanged|deleted|delete_noops|late|duplicates|rejected|"   \
    "snapshot_deletes|table_rows"

/* A table in which `IN` looks for keys. */
struct lookup {
    char *table;
    char *columns; /* those that REFERENCES lists, with a line feed after each; or NULL */
    uint32_t width;
};

struct query {
    struct expr_program program; /* it has no nodes if the definition has no expression */
    char **inputs; /* the names of the file's columns, and system columns, that it reads */
    size_t input_count;
    struct lookup *lookups;
    size_t lookup_count;

    struct select_item *items;
    size_t item_count;
    bool omits_others; /* there is a SELECT, and it has no * */

    uint32_t where;
    uint32_t delete_when; /* unless it has one of the forms of enum delete_test */
    struct expectation *expectations;
    size_t expectation_count;
    uint32_t *holds; /* the conditions of HOLD WHEN */
    size_t hold_count;
};

/* The item of SELECT that has exactly this name, or NULL. */
static inline const struct select_item *query_item(const struct query *query, const char *name)
{
    for (size_t i = 0; name && i < query->item_count; i++)
        if (strcmp(query->items[i].name, name) == 0)
            return &query->items[i];
    return NULL;
}

/* Walks the nodes of an expression that read an input. Start with NULL, and stop at it. */
static inline const struct expr_node *query_next_input(const struct query *query, uint32_t root,
                                                       const struct expr_node *last)
{
    const struct expr_node *nodes = query->program.nodes;

    for (const struct expr_node *node = last   ? last + 1
                                        : root ? &nodes[nodes[root].first]
                                               : NULL;
         node && node <= &nodes[root]; node++)
        if (node->op == OP_INPUT)
            return node;
    return NULL;
}

#endif
