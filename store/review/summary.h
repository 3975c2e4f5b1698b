/* What a plan does to each column. It takes memory for the columns, and none for the rows. */
#ifndef REVIEW_SUMMARY_H
#define REVIEW_SUMMARY_H

#include "expr/decimal.h"
#include "review/pattern.h"
#include "review/planned_batch.h"

/* An exact sum. Start one as {0}. */
struct sum {
    struct decimal value;
    struct buffer wide; /* its text, if it does not fit a word */
    bool is_lost;       /* a value was no number, or it has outgrown the decimals */
};

struct column_summary {
    bool is_key;
    bool has_sums;
    uint64_t changed; /* in updated rows; it is the sum of `counts` */
    uint64_t counts[PATTERN_COUNT];
    struct sum before;
    struct sum after;
    struct buffer examples[PATTERN_COUNT]; /* like `id 7: 01234 -> 1234` */
    double largest_leap;                   /* of the example of PATTERN_OTHER */
};

enum summary_detail {
    SUMMARY_COUNTS,
    SUMMARY_ALL, /* with sums and examples */
};

/* Start one as {0}. */
struct summary {
    struct column_summary *columns; /* as those of the planned batch */
    size_t count;

    struct planned_batch *planned;
    enum summary_detail detail;
    size_t summed_count; /* the columns up to the last that has sums */
    struct expr_arena arena;
};

/* Release it even if this fails. */
int summary_make(struct summary *summary, struct planned_batch *planned,
                 enum summary_detail detail);
void summary_release(struct summary *summary);

/* Adds nothing for a column that has no sums. */
void summary_add_sum(struct summary *summary, size_t column, const struct sum *sum,
                     struct buffer *out);

/* The most telling of its changes; empty if it has none. */
struct slice column_summary_example(const struct column_summary *column);

/* Fills `order` with up to `limit` columns that have changes, the most first. Returns how many. */
size_t summary_rank(const struct summary *summary, size_t *order, size_t limit);

#endif
