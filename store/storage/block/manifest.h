/*
 * The stored list of a table's blocks. Blocks are numbered as they are made. Each has an entry,
 * which is its struct block_ref.
 *
 * A batch that replaces blocks leaves a garbage record, which lists each as a number: its id times
 * 2, plus 1 if it lives on as a delta's base, so that only its manifest entry is garbage. So a
 * table is the blocks below its newest batch's `next_block` that no garbage record lists, and any
 * block from `next_block` on is left over from a batch that was never published.
 */
#ifndef STORAGE_BLOCK_MANIFEST_H
#define STORAGE_BLOCK_MANIFEST_H

#include "storage/block/block_index.h"

void manifest_add(const struct kv *kv, struct buffer *write_batch, uint64_t table,
                  const struct block_ref *block);

int manifest_load(struct kv *kv, uint64_t table, uint64_t next_block, struct block_index **blocks);

/* Inside an update: lists the blocks that `edits` remove from `old` as the garbage of `batch`. */
int manifest_retire(struct kv *kv, uint64_t table, uint64_t batch, const struct block_index *old,
                    const struct block_index_edit *edits, size_t count);

/* Deletes the blocks from `next_block` on. */
int manifest_sweep(struct kv *kv, uint64_t table, uint64_t next_block);

/*
 * Inside an update: deletes the garbage of `batch`, except blocks with ids below `keep_below`. Each
 * deletion takes one from `*allowance`, and it stops deleting when that is 0.
 */
int manifest_reclaim(struct kv *kv, uint64_t table, uint64_t batch, uint64_t keep_below,
                     size_t *allowance);

extern const struct serial_type csv_stats_type;
extern const struct serial_type block_ref_type;

#endif
