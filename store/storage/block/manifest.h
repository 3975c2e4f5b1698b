/*
 * Which blocks make up a table. Blocks are numbered as they are made, and each has an index entry:
 *
 *   4 numbers  its tally
 *   number     its base
 *   bytes      its first key
 *
 * A batch that replaces blocks leaves a garbage record, which lists each as a number: its id times
 * 2, plus 1 if it lives on as a patch's base, so that only its index entry is garbage. So a
 * table is the blocks below its newest batch's `next_block` that no garbage record lists, and any
 * block from `next_block` on is left over from a batch that was never published.
 */
#ifndef STORAGE_BLOCK_MANIFEST_H
#define STORAGE_BLOCK_MANIFEST_H

#include "storage/block/block_index.h"

void index_add(struct buffer *parcel, uint64_t table, const struct block_ref *block);

int index_load(struct db *db, uint64_t table, uint64_t next_block, struct tree **tree);

/* For a job: lists the blocks that `edits` remove from `old` as the garbage of `batch`. */
int index_retire(struct db *db, uint64_t table, uint64_t batch, const struct tree *old,
                 const struct tree_edit *edits, size_t count);

/* Deletes the blocks from `next_block` on. */
int index_sweep(struct db *db, uint64_t table, uint64_t next_block);

/*
 * For a job: deletes the garbage of `batch` whose ids are `keep_below` or more, while `*allowance`
 * lasts, and takes what it deletes off that.
 */
int index_reclaim(struct db *db, uint64_t table, uint64_t batch, uint64_t keep_below,
                  size_t *allowance);

#endif
