/*
 * Writes the blocks that a batch changes. A stored block gets a delta while that stays small, which
 * costs only its changes. Otherwise it is rebuilt, together with its neighbours if they are too.
 */
#ifndef LOAD_APPLY_BLOCK_WRITER_H
#define LOAD_APPLY_BLOCK_WRITER_H

#include "load/commit/txn.h"
#include "storage/block/delta.h"
#include "storage/kv/async_writer.h"

/* What the block writers of one batch share. */
struct block_writers {
    struct table_txn *txn;
    struct async_writer *async_writer;
    _Atomic uint64_t next_block;
    uint64_t ids_at_once;
    pthread_mutex_t lock; /* for adding to the transaction */
};

struct block_writer {
    struct block_writers *shared;
    struct buffer write_batch;
    uint64_t next_id;
    uint64_t ids_left;

    /* The stored block in hand. */
    const struct block *block;
    size_t position;
    bool has_delta;
    bool is_rebuilding;
    uint64_t default_batch; /* as it will be */

    struct delta_encoder entries;
    struct delta_encoder rows;
    const char *entry_end; /* in the block, after the last entry that has changed, */
    const char *row_end;   /* and after its row */
    struct csv_stats stats;
    struct slice first_key;
    struct buffer delta;
    struct block rebuilt_block; /* room for what a delta makes */

    struct block_builder builder;
    size_t rebuilt; /* the position of the last block that the builder took over */
};

void block_writer_init(struct block_writer *writer, struct block_writers *shared);
void block_writer_release(struct block_writer *writer);

/*
 * Starts on a block that has just been loaded; on NULL, if the table has none. A block that is
 * shared with another block writer is rebuilt, from only the entries that this one is given.
 */
int block_writer_enter(struct block_writer *writer, size_t position, const struct block *block,
                       bool is_shared);

/* Just after that: says that the batch is about to decide on most of the block's keys. */
void block_writer_expect_most(struct block_writer *writer);

/* Whether the block in hand must be gone through to its end, even past the last change. */
static inline bool block_writer_needs_all(const struct block_writer *writer)
{
    return writer->is_rebuilding ||
           (writer->block && writer->default_batch != writer->block->default_batch);
}

/*
 * Puts `entry` in the place of `stored`, which block_next has just given; or if `stored` has no
 * batch, before what block_next has just given. Its key must last until the block is left.
 */
int block_writer_put(struct block_writer *writer, const struct entry *stored,
                     const struct entry *entry);

/* The same, where only the entry's batch changes: as it does for most keys of a full file. */
int block_writer_touch(struct block_writer *writer, const struct entry *stored, uint64_t batch);

/* Every other entry must be kept, but for those at the end of a block that does not need all. */
static inline int block_writer_keep(struct block_writer *writer, const struct entry *stored)
{
    return block_writer_needs_all(writer) ? block_writer_touch(writer, stored, stored->batch) : 0;
}

int block_writer_leave(struct block_writer *writer);

/* Ends a range of keys. */
int block_writer_flush(struct block_writer *writer);

int block_writer_send_if_full(struct block_writer *writer);

#endif
