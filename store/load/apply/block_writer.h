/*
 * Writes the blocks that a batch changes. A stored block gets a patch while that stays small, which
 * costs only its changes. Otherwise it is rebuilt, together with its neighbours if they are too.
 */
#ifndef LOAD_APPLY_BLOCK_WRITER_H
#define LOAD_APPLY_BLOCK_WRITER_H

#include "load/commit/txn.h"
#include "storage/block/delta.h"
#include "storage/kv/async_writer.h"

/* What the editors of one batch share. */
struct editing {
    struct pending *pending;
    struct courier *courier;
    _Atomic uint64_t next_block;
    uint64_t ids_at_once;
    pthread_mutex_t lock; /* for adding to the pending batch */
};

struct editor {
    struct editing *shared;
    struct buffer parcel;
    uint64_t next_id;
    uint64_t ids_left;

    /* The stored block in hand. */
    const struct block *block;
    size_t position;
    bool is_patched;
    bool is_rebuilding;
    uint64_t usual_batch; /* as it will be */

    struct patcher entries;
    struct patcher rows;
    const char *entry_end; /* in the block, after the last entry that has changed, */
    const char *row_end;   /* and after its row */
    struct tally tally;
    struct text first_key;
    struct buffer patch;
    struct block patched; /* room for what a patch makes */

    struct block_builder builder;
    size_t rebuilt; /* the position of the last block that the builder took over */
};

void editor_init(struct editor *editor, struct editing *shared);
void editor_release(struct editor *editor);

/*
 * Starts on a block that has just been loaded; on NULL, if the table has none. A block that is
 * shared with another editor is rebuilt, from only the entries that this one is given.
 */
int editor_enter(struct editor *editor, size_t position, const struct block *block, bool is_shared);

/* Just after that: says that the batch is about to decide on most of the block's keys. */
void editor_expect_most(struct editor *editor);

/* Whether the block in hand must be gone through to its end, even past the last change. */
static inline bool editor_needs_all(const struct editor *editor)
{
    return editor->is_rebuilding ||
           (editor->block && editor->usual_batch != editor->block->usual_batch);
}

/*
 * Puts `entry` in the place of `stored`, which block_next has just given; or if `stored` has no
 * batch, before what block_next has just given. Its key must last until the block is left.
 */
int editor_put(struct editor *editor, const struct entry *stored, const struct entry *entry);

/* The same, where only the entry's batch changes: as it does for most keys of a full file. */
int editor_touch(struct editor *editor, const struct entry *stored, uint64_t batch);

/* Every other entry must be kept, but for those at the end of a block that does not need all. */
static inline int editor_keep(struct editor *editor, const struct entry *stored)
{
    return editor_needs_all(editor) ? editor_touch(editor, stored, stored->batch) : 0;
}

int editor_leave(struct editor *editor);

/* Ends a range of keys. */
int editor_flush(struct editor *editor);

int editor_send_if_full(struct editor *editor);

#endif
