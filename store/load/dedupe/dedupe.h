/*
 * Takes a batch's rows in any order, and gives back each key's winner in key order, in slices that
 * threads can work on side by side. Rows go to its tray, or to trays that are joined to that later.
 *
 * Many rows in memory are dealt into piles by key range as they come. Each pile is then sorted and
 * merged while it is in the processor's cache, and freed as soon as that is done. If any rows have
 * been spilled, so are the rest, and the runs are merged.
 */
#ifndef LOAD_DEDUPE_DEDUPE_H
#define LOAD_DEDUPE_DEDUPE_H

#include "load/dedupe/loser_tree.h"
#include "load/dedupe/sort_buffer.h"

/* It must not move. */
struct dedupe {
    struct tray tray;
    struct ranges *ranges;
    struct tournament tournament; /* if there are runs */

    bool has_sliced;
    size_t next;         /* the first row, or range, that no slice has had */
    struct buffer bound; /* where the next slice starts; empty after the last */
};

void dedupe_init(struct dedupe *dedupe, struct budget *budget, int scratch_directory);

/* Leaves it empty, and fit to use again. */
void dedupe_release(struct dedupe *dedupe);

/* At most once: takes the rows so far as a sample of many more, and chooses ranges if they help. */
int dedupe_expect_many(struct dedupe *dedupe);

/*
 * Starts a tray for another thread. Have the dedupe's tray absorb it, or release it if this fails.
 */
int dedupe_fork(const struct dedupe *dedupe, struct tray *tray);

/* After the last row. */
int dedupe_finish(struct dedupe *dedupe);

/* The rows whose keys are in a range. Start one as {0}; it may be filled many times. */
struct slice {
    struct text from; /* empty for the first slice */
    struct text to;   /* the next slice's `from`; empty for the last */
    struct staged_list rows;

    /* What those point to, unless that is the dedupe's. */
    struct buffer bounds;
    struct pile pile;
    struct winners own;
};

/*
 * One thread at a time, with an empty slice. There is always a first, though it may have no rows.
 */
int dedupe_next_slice(struct dedupe *dedupe, struct slice *slice, bool *found);

/* Any thread. A slice must be sorted before its rows are taken. */
int slice_sort(struct slice *slice);
void slice_empty(struct slice *slice);
void slice_release(struct slice *slice);

#endif
