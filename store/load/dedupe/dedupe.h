/*
 * Takes a batch's rows in any order, and gives them back in key order, in key ranges that threads
 * can work on in parallel. A range may still have several rows for a key: sort_list_take_winner
 * chooses among them. Rows go to its sort buffer, or to other threads' sort buffers, which it
 * absorbs later.
 *
 * The rows of a large batch are partitioned into buckets by key as they arrive. Each bucket is then
 * sorted and merged while it is in the CPU cache, and freed as soon as that is done. If any rows
 * have been spilled to disk, so are the rest, and the key ranges are read back from the runs.
 */
#ifndef LOAD_DEDUPE_DEDUPE_H
#define LOAD_DEDUPE_DEDUPE_H

#include "load/dedupe/run_ranges.h"
#include "load/dedupe/sort_buffer.h"

/* It must not move. */
struct dedupe {
    struct sort_buffer sort_buffer;
    struct splitters *splitters;
    struct run_ranges run_ranges; /* if there are runs */

    bool has_split;
    size_t next;         /* the first row, or bucket, not yet given to a key range */
    struct buffer bound; /* where the next key range starts; empty after the last */
};

void dedupe_init(struct dedupe *dedupe, struct budget *budget, int scratch_directory);

/* Leaves it empty, and fit to use again. */
void dedupe_release(struct dedupe *dedupe);

/* Treats the rows so far as a sample, and chooses splitters if they help. Call it at most once. */
int dedupe_partition_by_sample(struct dedupe *dedupe);

/* Starts a sort buffer for another thread. Later, pass it to sort_buffer_absorb or release it. */
int dedupe_fork(const struct dedupe *dedupe, struct sort_buffer *sort_buffer);

/* Call this after the last row, and before dedupe_next_key_range. */
int dedupe_finish(struct dedupe *dedupe);

/* The rows whose keys are in a range. Start one as {0}; it may be filled many times. */
struct key_range {
    struct slice from; /* empty for the first key range */
    struct slice to;   /* the next key range's `from`; empty for the last */
    struct sort_list rows;

    /* The memory behind the members above, unless the dedupe owns it. */
    struct buffer bounds;
    struct bucket bucket;
    struct run_range spilled;
};

/*
 * Fills an empty `key_range` with the next range. Only one thread may call it at a time. The first
 * call always finds a range, though it may have no rows.
 */
int dedupe_next_key_range(struct dedupe *dedupe, struct key_range *key_range, bool *found);

/* Call this before reading `rows`. Threads may sort their own key ranges at the same time. */
int key_range_sort(struct key_range *key_range);
void key_range_clear(struct key_range *key_range);
void key_range_release(struct key_range *key_range);

#endif
