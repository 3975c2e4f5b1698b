/*
 * Takes a batch's rows in any order, and gives back each key's winner in key order, in slices that
 * threads can work on side by side. Rows stay in memory while the budget allows. When it does not,
 * they are sorted and spilled to scratch as a run, and the runs are merged at the end.
 */
#ifndef LOAD_DEDUPE_H
#define LOAD_DEDUPE_H

#include "base/budget.h"
#include "load/runs.h"

struct dedupe {
    struct budget *budget;
    size_t taken; /* from the budget */

    struct arena *arenas;
    size_t arena_count;
    size_t arena_capacity;
    char *free;
    size_t room; /* at `free` */

    /* About the rows in memory. */
    size_t count;
    size_t bytes;
    size_t allowed; /* how many rows the budget has been charged for sorting */
    size_t depth;   /* how many bytes all of their keys share */
    bool is_in_order;
    const struct staged_row *last;

    struct staged_item *items; /* once they are sorted */
    size_t next;               /* the first that no slice has had */
    struct runs runs;
    bool has_sliced;
};

void dedupe_init(struct dedupe *dedupe, struct budget *budget, int scratch_directory);

/* Leaves it empty, and fit to use again. */
void dedupe_release(struct dedupe *dedupe);

/* Gives room for a row with at most so many bytes. Fill it in, and then add it. */
int dedupe_reserve(struct dedupe *dedupe, size_t bytes, struct staged_row **row);
void dedupe_add(struct dedupe *dedupe, const struct staged_row *row);

/* After the last row. */
int dedupe_finish(struct dedupe *dedupe);

/* The rows whose keys are in a range. Start one as {0}; it may be filled many times. */
struct slice {
    struct text from; /* empty for the first slice */
    struct text to;   /* the next slice's `from`; empty for the last */
    const struct staged_item *items;
    size_t count;
    struct run_batch own; /* holds all of this when it comes from runs */
};

/* One thread at a time. There is always a first slice, though it may have no rows. */
int dedupe_next_slice(struct dedupe *dedupe, struct slice *slice, bool *found);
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
