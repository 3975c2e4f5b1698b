/*
 * A table's blocks in key order, in memory. A tree never changes: an edit makes another, which
 * shares the leaves that the edit did not touch. Any thread may read, retain and release one.
 * Blocks are known by their position, from 0. NULL is the empty tree.
 */
#ifndef STORAGE_BLOCK_BLOCK_INDEX_H
#define STORAGE_BLOCK_BLOCK_INDEX_H

#include "storage/block/block.h"

struct tree;

/* Puts `added` where the block at `position` was, or with no id only removes that block. */
struct tree_edit {
    size_t position;
    struct block_ref added;
};

/*
 * Every block that an edit names is removed. Edits come in the order of the result, and those for
 * an empty tree have position 0. The tree copies the keys.
 */
int tree_edit(struct tree *old, const struct tree_edit *edits, size_t count, struct tree **edited);

struct tree *tree_retain(struct tree *tree);
void tree_release(struct tree *tree);

size_t tree_count(const struct tree *tree);
struct tally tree_tally(const struct tree *tree);
const struct block_ref *tree_at(const struct tree *tree, size_t position);

/* The block that `key` belongs in: the last that does not start after it, else the first. */
size_t tree_find(const struct tree *tree, struct text key);

/* The block that holds byte `offset` of the padded rows, and where its rows start. */
size_t tree_seek(const struct tree *tree, size_t columns, uint64_t offset, uint64_t *start);

/* Looks keys up, quickly if they ascend. Start one as {0}, and keep it to one tree. */
struct finder {
    struct block block;
    struct entry entry;
    size_t position;
    bool has_entry;
};

/* An unknown key gives an entry of zeros. Its texts last until the next call. */
int finder_find(struct finder *finder, struct db *db, uint64_t table, const struct tree *tree,
                struct text key, struct entry *entry);
void finder_release(struct finder *finder);

#endif
