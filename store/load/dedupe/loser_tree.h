/* Merges sorted runs, by a tree of losers, into the winners over all of them. Start one as {0}. */
#ifndef LOAD_DEDUPE_LOSER_TREE_H
#define LOAD_DEDUPE_LOSER_TREE_H

#include "load/dedupe/runs.h"

enum {
    MEMORY_FOR_A_RUN = 2 * RUN_WINDOW
};

struct tournament {
    struct runs *runs;
    size_t first; /* of the runs that take part */
    size_t count;
    struct entrant *tree; /* the one with the least key, and then the loser of each match */
};

/*
 * If their windows would take more than `memory`, some of the runs are first merged into longer
 * ones.
 */
int tournament_start(struct tournament *tournament, struct runs *runs, size_t memory);
void tournament_release(struct tournament *tournament);

/* Winners in key order. Start one as {0}. */
struct winners {
    struct buffer rows;
    struct staged_item *items;
    size_t count;
    size_t capacity;
};

/* Refills them with about `size` bytes of rows; with none, at the end. */
int tournament_take(struct tournament *tournament, size_t size, struct winners *winners);
void winners_release(struct winners *winners);

/* The key of the first winner that has not been taken; empty if there is none. */
struct text tournament_next_key(const struct tournament *tournament);

#endif
