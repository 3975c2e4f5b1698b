/*
 * Takes a batch's rows in any order, and gives back each key's winner in key order, in slices that
 * threads can work on side by side. Rows stay in memory while the budget allows. When it does not,
 * they are sorted and spilled to scratch as a run, and the runs are merged at the end.
 *
 * Many rows in memory are dealt into piles by key range as they come. Each pile is then sorted and
 * merged while it is in the processor's cache, and freed as soon as that is done.
 */
#ifndef LOAD_DEDUPE_H
#define LOAD_DEDUPE_H

#include "base/budget.h"
#include "load/pile.h"
#include "load/runs.h"

struct dedupe {
    struct budget *budget;
    size_t taken;   /* from the budget */
    size_t count;   /* of the rows in memory */
    size_t allowed; /* how many the budget has been charged for sorting */

    struct pile pile; /* has them all, unless there are ranges */
    struct ranges *ranges;
    struct pile *open; /* the one with the room last reserved */
    struct stock *stock;
    struct runs runs;

    bool has_sliced;
    size_t next;         /* the first row, or range, that no slice has had */
    struct buffer bound; /* where the next slice starts; empty after the last */
};

void dedupe_init(struct dedupe *dedupe, struct budget *budget, int scratch_directory);

/* Leaves it empty, and fit to use again. */
void dedupe_release(struct dedupe *dedupe);

/* Gives room for a row with at most so many bytes. Fill it in, and then add it. */
int dedupe_reserve(struct dedupe *dedupe, struct text key, size_t bytes, struct staged_row **row);

static inline void dedupe_add(struct dedupe *dedupe)
{
    pile_add(dedupe->open);
    dedupe->count++;
}

/* After the last row. */
int dedupe_finish(struct dedupe *dedupe);

/* The rows whose keys are in a range. Start one as {0}; it may be filled many times. */
struct slice {
    struct text from; /* empty for the first slice */
    struct text to;   /* the next slice's `from`; empty for the last */
    const struct staged_item *items;
    size_t count;

    /* What those point to, unless that is the dedupe's. */
    struct buffer bounds;
    struct pile pile;
    struct run_batch own;
};

/* One thread at a time, with an empty slice. There is always a first, though it may have no rows.
 */
int dedupe_next_slice(struct dedupe *dedupe, struct slice *slice, bool *found);

/* Any thread. A slice must be sorted before its rows are taken. */
int slice_sort(struct slice *slice);
void slice_empty(struct slice *slice);
void slice_release(struct slice *slice);

/* Takes the rows of the first key off a slice that has some, and gives their winner. */
static inline struct staged_item slice_take_winner(struct slice *slice)
{
    enum {
        AHEAD = 12,
        CACHE_LINE = 64
    };
    struct staged_item winner = slice->items[0];

    for (;;) {
        if (slice->count > AHEAD)
            for (size_t line = 0; line < 3; line++)
                __builtin_prefetch((const char *)slice->items[AHEAD].row + line * CACHE_LINE);
        slice->items++;
        slice->count--;
        if (!slice->count || !text_equal(staged_key(slice->items->row), staged_key(winner.row)))
            return winner;
        winner = staged_contest(winner, *slice->items);
    }
}

#endif
