/*
 * Takes a batch's rows in any order, and gives back each key's winner in key order, in key ranges
 * that threads can work on side by side. Rows go to its sort buffer, or to sort buffers that are
 * joined to that later.
 *
 * Many rows in memory are dealt into buckets by key range as they come. Each bucket is then sorted
 * and merged while it is in the processor's cache, and freed as soon as that is done. If any rows
 * have been spilled, so are the rest, and the runs are merged.
 */
#ifndef LOAD_DEDUPE_DEDUPE_H
#define LOAD_DEDUPE_DEDUPE_H

#include "load/dedupe/loser_tree.h"
#include "load/dedupe/sort_buffer.h"

/* It must not move. */
struct dedupe {
    struct sort_buffer sort_buffer;
    struct splitters *splitters;
    struct loser_tree loser_tree; /* if there are runs */

    bool has_sliced;
    size_t next;         /* the first row, or range, that no key range has had */
    struct buffer bound; /* where the next key range starts; empty after the last */
};

void dedupe_init(struct dedupe *dedupe, struct budget *budget, int scratch_directory);

/* Leaves it empty, and fit to use again. */
void dedupe_release(struct dedupe *dedupe);

/* At most once: takes the rows so far as a sample of many more, and chooses ranges if they help. */
int dedupe_expect_many(struct dedupe *dedupe);

/*
 * Starts a sort buffer for another thread. Have the dedupe's sort buffer absorb it, or release it
 * if this fails.
 */
int dedupe_fork(const struct dedupe *dedupe, struct sort_buffer *sort_buffer);

/* After the last row. */
int dedupe_finish(struct dedupe *dedupe);

/* The rows whose keys are in a range. Start one as {0}; it may be filled many times. */
struct key_range {
    struct slice from; /* empty for the first key range */
    struct slice to;   /* the next key range's `from`; empty for the last */
    struct sort_list rows;

    /* What those point to, unless that is the dedupe's. */
    struct buffer bounds;
    struct bucket bucket;
    struct winners own;
};

/*
 * One thread at a time, with an empty key range. There is always a first, though it may have no
 * rows.
 */
int dedupe_next_key_range(struct dedupe *dedupe, struct key_range *key_range, bool *found);

/* Any thread. A key range must be sorted before its rows are taken. */
int key_range_sort(struct key_range *key_range);
void key_range_empty(struct key_range *key_range);
void key_range_release(struct key_range *key_range);

#endif
