#include "load/apply/block_writer.h"

#include <errno.h>

#include "base/memory.h"
#include "base/thresholds.h"
#include "storage/block/manifest.h"

enum {
    WRITE_BATCH_SIZE = 128 << 10 /* small enough to stay in the CPU cache */
};

void block_writer_init(struct block_writer *writer, struct block_writers *shared)
{
    const struct table_txn *txn = shared->txn;
    bool has_heads = kv_format(txn->kv).version >= KV_VERSION_HEADS;

    *writer = (struct block_writer){shared, .builder = {txn->kv, has_heads ? txn_number(txn) : 0}};
}

void block_writer_release(struct block_writer *writer)
{
    buffer_release(&writer->write_batch);
    delta_encoder_release(&writer->entries);
    delta_encoder_release(&writer->rows);
    buffer_release(&writer->delta);
    block_release(&writer->rebuilt_block);
    block_builder_release(&writer->builder);
}

int block_writer_send_if_full(struct block_writer *writer)
{
    /* Inside a kv_update, nothing is gained by gathering records into larger batches. */
    size_t limit = kv_is_update(writer->shared->txn->kv) ? 0 : WRITE_BATCH_SIZE;

    return writer->write_batch.size > limit
               ? bulk_writer_send(writer->shared->bulk_writer, &writer->write_batch)
               : 0;
}

/* Takes ownership of `added.first_key`, even on failure. */
static int add_edit(struct block_writer *writer, size_t position, struct block_ref added)
{
    struct table_txn *txn = writer->shared->txn;

    pthread_mutex_lock(&writer->shared->lock);
    int err =
        memory_grow(&txn->edits, &txn->edit_capacity, txn->edit_count + 1, sizeof *txn->edits);
    if (!err)
        txn->edits[txn->edit_count++] = (struct block_index_edit){position, added};
    pthread_mutex_unlock(&writer->shared->lock);
    if (err)
        memory_free((char *)added.first_key.data);
    return err;
}

/* Gives a new block its id, and a copy of its first key. */
static int start_block(struct block_writer *writer, struct slice first_key, struct block_ref *block)
{
    if (!writer->ids_left) {
        writer->ids_left = writer->shared->ids_at_once;
        writer->next_id = atomic_fetch_add(&writer->shared->next_block, writer->ids_left);
    }
    writer->ids_left--;
    *block = (struct block_ref){
        .id = writer->next_id++,
        .first_key = {memory_copy(first_key.data, first_key.size), first_key.size},
    };
    return block->first_key.data ? 0 : ENOMEM;
}

static int finish_block(struct block_writer *writer, size_t position, struct block_ref block)
{
    manifest_add(writer->builder.kv, &writer->write_batch, writer->shared->txn->table->id, &block);

    int err = add_edit(writer, position, block);
    return err ? err : block_writer_send_if_full(writer);
}

static int cut_block(struct block_writer *writer, size_t limit)
{
    struct block_ref block;
    int err = start_block(writer, block_builder_first_key(&writer->builder), &block);

    if (err)
        return err;
    block.stats = block_builder_cut(&writer->builder, min(limit, thresholds.block),
                                    writer->shared->txn->table->id, block.id, &writer->write_batch);
    return finish_block(writer, writer->rebuilt, block);
}

/* Cuts a block only once the builder is well over full, so that the last one is never tiny. */
static int add_rebuilt(struct block_writer *writer, const struct entry *entry)
{
    int err = block_builder_add(&writer->builder, entry);

    while (!err && block_builder_size(&writer->builder) > BLOCK_GROWN_MAX)
        err = cut_block(writer, block_builder_best_size(&writer->builder));
    return err;
}

int block_writer_flush(struct block_writer *writer)
{
    /* Fill blocks at the table's end: with ascending keys, halved ones would stay half empty. */
    bool is_at_end = writer->rebuilt + 1 >= block_index_count(writer->shared->txn->base->blocks);
    int err = 0;

    while (!err && writer->builder.count) {
        size_t size = block_builder_size(&writer->builder);

        err = cut_block(writer, size <= BLOCK_SIZE || is_at_end ? BLOCK_SIZE : size / 2);
    }
    return err;
}

static int start_rebuilding(struct block_writer *writer)
{
    int err = writer->position == writer->rebuilt + 1 ? 0 : block_writer_flush(writer);

    writer->is_rebuilding = true;
    writer->rebuilt = writer->position;
    return err ? err : add_edit(writer, writer->position, (struct block_ref){0});
}

int block_writer_enter(struct block_writer *writer, size_t position, const struct block *block,
                       bool is_shared)
{
    writer->block = block;
    writer->position = position;
    writer->has_delta = writer->is_rebuilding = false;
    if (!block)
        return 0;

    const struct block_ref *ref = block_index_at(writer->shared->txn->base->blocks, position);
    writer->stats = ref->stats;
    writer->first_key = ref->first_key;
    writer->default_batch = block->default_batch;
    delta_encoder_start(&writer->entries, block->bytes.data, block->head.data);
    delta_encoder_start(&writer->rows, block->bytes.data, block->rows.at);
    return is_shared ? start_rebuilding(writer) : 0;
}

void block_writer_expect_most(struct block_writer *writer)
{
    char room[BLOCK_HEAD_MAX];

    if (writer->is_rebuilding || !writer->default_batch)
        return;
    writer->has_delta = true;
    writer->default_batch = writer->builder.default_batch;
    delta_encoder_replace_all(&writer->entries, writer->block->head,
                              block_pack_head(room, writer->default_batch));
}

/* Finishes the current block's delta: for the whole block, or only up to the last change. */
static NOINLINE int finish_delta(struct block_writer *writer, bool is_whole)
{
    char length[PACK_NUMBER_MAX];

    delta_encoder_finish(&writer->entries,
                         is_whole ? writer->block->entries.end : writer->entry_end);
    delta_encoder_finish(&writer->rows, is_whole ? writer->block->rows.end : writer->row_end);
    writer->delta.size = 0;
    delta_add_bytes(
        &writer->delta,
        (struct slice){length, (size_t)(pack_number_at(length, writer->entries.size) - length)});
    buffer_add_slice(&writer->delta, buffer_slice(&writer->entries.steps));
    buffer_add_slice(&writer->delta, buffer_slice(&writer->rows.steps));
    return writer->entries.steps.failed || writer->rows.steps.failed
               ? error_plain(ENOMEM)
               : buffer_status(&writer->delta);
}

/* Gives up on the delta: applies it, and passes the resulting entries to the block builder. */
static NOINLINE int rebuild_instead(struct block_writer *writer)
{
    struct block *rebuilt_block = &writer->rebuilt_block;
    struct entry entry;

    rebuilt_block->bytes.size = 0;
    delta_apply(buffer_slice(&writer->delta), buffer_slice(&writer->block->bytes),
                &rebuilt_block->bytes);
    block_rewind(rebuilt_block);

    int err = rebuilt_block->bytes.failed ? buffer_status(&rebuilt_block->bytes)
                                          : start_rebuilding(writer);
    while (!err && block_next(rebuilt_block, &entry))
        err = add_rebuilt(writer, &entry);
    return err;
}

static inline int rebuild_if_delta_is_full(struct block_writer *writer)
{
    if (writer->entries.steps.size + writer->rows.steps.size <= BLOCK_DELTA_MAX)
        return 0;

    int err = finish_delta(writer, false);
    return err ? err : rebuild_instead(writer);
}

static void add_row_to_delta(struct block_writer *writer, const struct row *old,
                             const struct row *new, struct buffer *room)
{
    struct slice line = {writer->block->row_at, row_is_live(old) ? old->text.size + 1 : 0};

    writer->row_end = line.data + line.size;
    if (old->fields == new->fields && old->text.data == new->text.data &&
        old->text.size == new->text.size)
        return;
    room->size = 0;
    if (row_is_live(old))
        csv_stats_subtract(&writer->stats, csv_stats_of_line(old->text.size, old->fields));
    if (row_is_live(new)) {
        csv_stats_add(&writer->stats, csv_stats_of_line(new->text.size, new->fields));
        row_add_padded(room, new, 0);
    }
    delta_encoder_replace(&writer->rows, line, buffer_slice(room));
}

int block_writer_put(struct block_writer *writer, const struct entry *stored,
                     const struct entry *entry)
{
    const struct block *block = writer->block;
    struct buffer *room = &writer->delta;

    if (writer->is_rebuilding || !block) {
        int err = writer->is_rebuilding ? 0 : start_rebuilding(writer);

        return err ? err : add_rebuilt(writer, entry);
    }

    if (!stored->batch && slice_compare(entry->key, writer->first_key) < 0)
        writer->first_key = entry->key;
    writer->has_delta = true;
    room->size = 0;
    block_pack_entry(room, entry, writer->default_batch);
    writer->entry_end = stored->batch ? block->entries.at : block->entry_at;
    delta_encoder_replace(
        &writer->entries,
        (struct slice){block->entry_at, (size_t)(writer->entry_end - block->entry_at)},
        buffer_slice(room));
    add_row_to_delta(writer, &stored->row, &entry->row, room);
    return room->failed ? buffer_status(room) : rebuild_if_delta_is_full(writer);
}

int block_writer_touch(struct block_writer *writer, const struct entry *stored, uint64_t batch)
{
    if (writer->is_rebuilding)
        return add_rebuilt(writer,
                           &(struct entry){stored->key, stored->sequence, batch, stored->row});

    const struct slice old = block_batch_bytes(stored);
    const uint64_t wanted = batch == writer->default_batch ? 0 : batch;
    char number[PACK_NUMBER_MAX];

    if (wanted == (old.data[0] ? stored->batch : 0))
        return 0;
    writer->has_delta = true;
    writer->entry_end = writer->block->entries.at;
    writer->row_end = writer->block->rows.at;
    delta_encoder_replace_all(
        &writer->entries, old,
        (struct slice){number, (size_t)(pack_number_at(number, wanted) - number)});
    return rebuild_if_delta_is_full(writer);
}

int block_writer_leave(struct block_writer *writer)
{
    const struct table_txn *txn = writer->shared->txn;
    struct buffer *composed = &writer->rebuilt_block.delta;
    struct kv_key kv_key;
    struct block_ref block;

    if (writer->is_rebuilding || !writer->has_delta)
        return 0;
    int err = finish_delta(writer, true);
    if (err)
        return err;

    const struct block_ref *old = block_index_at(txn->base->blocks, writer->position);
    struct slice delta = buffer_slice(&writer->delta);
    if (old->base) {
        composed->size = 0;
        delta_compose(buffer_slice(&writer->block->delta), delta, composed);
        delta = buffer_slice(composed);
    }
    if (composed->failed)
        return buffer_status(composed);
    if (delta.size > BLOCK_DELTA_MAX || writer->entries.size + writer->rows.size > BLOCK_GROWN_MAX)
        return rebuild_instead(writer);

    err = start_block(writer, writer->first_key, &block);
    if (err)
        return err;
    block.base = old->base ? old->base : old->id;
    block.stats = writer->stats;
    block_record_add(txn->kv, &writer->write_batch,
                     kv_key_in(&kv_key, KEYSPACE_BLOCK, txn->table->id, block.id), BLOCK_DELTA,
                     BLOCK_PLAIN, delta);
    return finish_block(writer, writer->position, block);
}
