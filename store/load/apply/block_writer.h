/*
 * Writes the blocks that a batch changes. While the changes to a stored block are small, they are
 * written as a delta against it. Otherwise the block is rebuilt, and adjacent blocks that are
 * rebuilt have their entries pooled and cut into blocks anew.
 */
#ifndef LOAD_APPLY_BLOCK_WRITER_H
#define LOAD_APPLY_BLOCK_WRITER_H

#include "load/commit/txn.h"
#include "storage/block/delta.h"
#include "storage/kv/bulk_writer.h"

/* What the block writers of one batch share. */
struct block_writers {
    struct table_txn *txn;
    struct bulk_writer *bulk_writer;
    _Atomic uint64_t next_block;
    uint64_t ids_at_once;
    pthread_mutex_t lock; /* for adding to the transaction */
};

struct block_writer {
    struct block_writers *shared;
    struct buffer write_batch;
    uint64_t next_id;
    uint64_t ids_left;

    /* The stored block that is being changed. */
    const struct block *block;
    size_t position;
    bool has_delta;
    bool is_rebuilding;
    uint64_t default_batch; /* the block's, once the delta is applied */

    struct delta_encoder entries;
    struct delta_encoder rows;
    const char *entry_end; /* in the block, the end of the last changed entry */
    const char *row_end;   /* and the end of that entry's row */
    struct csv_stats stats;
    struct slice first_key;
    struct buffer delta;
    struct block rebuilt_block; /* the block with its delta applied */

    struct block_builder builder;
    size_t rebuilt; /* the position of the last block that the builder took over */
};

void block_writer_init(struct block_writer *writer, struct block_writers *shared);
void block_writer_release(struct block_writer *writer);

/*
 * Starts on a block that has just been loaded, or on NULL if the table has no blocks. A block that
 * is shared with another block writer is rebuilt, from only the entries that this one is given.
 */
int block_writer_enter(struct block_writer *writer, size_t position, const struct block *block,
                       bool is_shared);

/* A hint, right after block_writer_enter, that the batch has rows for most of the block's keys. */
void block_writer_expect_most(struct block_writer *writer);

/* Whether the caller must visit every entry of the current block, even past the last change. */
static inline bool block_writer_needs_all(const struct block_writer *writer)
{
    return writer->is_rebuilding ||
           (writer->block && writer->default_batch != writer->block->default_batch);
}

/*
 * Replaces `stored`, the entry that block_next last returned, with `entry`. If `stored->batch` is
 * 0, the key is new and goes before that entry. The key must stay valid until block_writer_leave.
 */
int block_writer_put(struct block_writer *writer, const struct entry *stored,
                     const struct entry *entry);

/* Like block_writer_put when only the entry's batch changes, as for most keys of a full file. */
int block_writer_touch(struct block_writer *writer, const struct entry *stored, uint64_t batch);

/* Call this for each unchanged entry: up to the last change, or all if block_writer_needs_all. */
static inline int block_writer_keep(struct block_writer *writer, const struct entry *stored)
{
    return block_writer_needs_all(writer) ? block_writer_touch(writer, stored, stored->batch) : 0;
}

/* Ends the current block: writes its delta, or rebuilds it if the delta or block is too large. */
int block_writer_leave(struct block_writer *writer);

/* Writes out the entries left in the builder. Call this at the end of each key range. */
int block_writer_flush(struct block_writer *writer);

int block_writer_send_if_full(struct block_writer *writer);

#endif
