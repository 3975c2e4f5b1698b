/* Merges sorted runs, by a tree of losers, into the winners over all of them. Start one as {0}. */
#ifndef LOAD_DEDUPE_LOSER_TREE_H
#define LOAD_DEDUPE_LOSER_TREE_H

#include "load/dedupe/runs.h"

enum {
    MEMORY_FOR_A_RUN = 2 * RUN_WINDOW
};

struct loser_tree {
    struct runs *runs;
    size_t first; /* of the runs that take part */
    size_t count;
    struct loser_tree_node *tree; /* the one with the least key, and then the loser of each match */
};

/*
 * If their windows would take more than `memory`, some of the runs are first merged into longer
 * ones.
 */
int loser_tree_start(struct loser_tree *loser_tree, struct runs *runs, size_t memory);
void loser_tree_release(struct loser_tree *loser_tree);

/* Winners in key order. Start one as {0}. */
struct winners {
    struct buffer rows;
    struct sort_item *items;
    size_t count;
    size_t capacity;
};

/* Refills them with about `size` bytes of rows; with none, at the end. */
int loser_tree_take(struct loser_tree *loser_tree, size_t size, struct winners *winners);
void winners_release(struct winners *winners);

/* The key of the first winner that has not been taken; empty if there is none. */
struct slice loser_tree_next_key(const struct loser_tree *loser_tree);

#endif
