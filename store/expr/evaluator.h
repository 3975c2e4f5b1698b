/*
 * Evaluates an expression for up to 64 rows at once, one node at a time. A set of rows is a bit for
 * each. A row that cannot be computed drops out, and the others go on. AND, OR, CASE, coalesce and
 * IN go from left to right, and ask for no more than they need of each row.
 */
#ifndef EXPR_EVALUATOR_H
#define EXPR_EVALUATOR_H

#include "expr/call.h"

enum {
    EXPR_ROWS = 64
};

#define FOR_EACH_ROW(row, rows)                                                                    \
    for (uint64_t left_##row = (rows), row;                                                        \
         left_##row && ((row) = (uint64_t)__builtin_ctzll(left_##row), true);                      \
         left_##row &= left_##row - 1)

static inline uint64_t row_bit(size_t row)
{
    return UINT64_C(1) << row;
}

struct vector {
    uint64_t nulls;
    union datum values[EXPR_ROWS];
};

/* Where the values of columns come from. Its functions may call evaluator_fail. */
struct expr_host {
    /* For OP_INPUT, OP_OUTPUT and OP_MEASURE: sets each row's `text` to its stored spelling, in the
     * node's type. */
    void (*read)(void *context, const struct expr_node *node, uint64_t rows, struct vector *out);
    bool (*has_key)(void *context, const struct call *call, size_t row);
    void *context;
};

/* Why a row cannot be computed. */
struct expr_fault {
    const struct expr_node *node;
    const char *cause;
    struct slice value; /* that the cause is about; or empty */
};

/* One thread's. Start one as {0}. */
struct evaluator {
    const struct expr_program *program;
    const struct value_options *options;
    struct expr_host host;

    /* The caller resets it between batches, and looks at its flags after each run. */
    struct expr_arena arena;
    struct vector *vectors;
    struct regex **regexes; /* for each node */

    /* Of the last run. */
    uint64_t failed;
    struct expr_fault faults[EXPR_ROWS];
};

/* Release it even if this fails. */
int evaluator_start(struct evaluator *evaluator, const struct expr_program *program,
                    const struct value_options *options, struct expr_host host);
void evaluator_release(struct evaluator *evaluator);

/* Gives the rows for which a condition is true, and in `*unknown` those for which it is NULL. */
uint64_t evaluator_test(struct evaluator *evaluator, uint32_t root, uint64_t rows,
                        uint64_t *unknown);

/* Gives each row's value as text, with NULL as empty. It is valid until the arena is reset. */
void evaluator_compute(struct evaluator *evaluator, uint32_t root, uint64_t rows,
                       struct slice *texts);

void evaluator_fail(struct evaluator *evaluator, size_t row, struct expr_fault fault);

#endif
