/* A k-way merge of sorted runs by a loser tree, giving one winner per key. Start one as {0}. */
#ifndef LOAD_DEDUPE_LOSER_TREE_H
#define LOAD_DEDUPE_LOSER_TREE_H

#include "load/dedupe/runs.h"

enum {
    MEMORY_FOR_A_RUN = 2 * RUN_WINDOW
};

struct loser_tree {
    struct runs *runs;
    size_t first; /* the first of the `count` runs being merged */
    size_t count;
    struct loser_tree_node *tree; /* [0] has the least key; the rest are each match's loser */
};

/* If reading all the runs at once would exceed `memory`, first merges some into longer runs. */
int loser_tree_start(struct loser_tree *loser_tree, struct runs *runs, size_t memory);
void loser_tree_release(struct loser_tree *loser_tree);

/* Winners in key order. Start one as {0}. */
struct winners {
    struct buffer rows;
    struct sort_item *items;
    size_t count;
    size_t capacity;
};

/* Refills `winners` with about `size` bytes of rows. Leaves it empty once the runs have ended. */
int loser_tree_take(struct loser_tree *loser_tree, size_t size, struct winners *winners);
void winners_release(struct winners *winners);

/* The key of the first winner that has not been taken; empty if there is none. */
struct slice loser_tree_next_key(const struct loser_tree *loser_tree);

#endif
