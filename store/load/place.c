#include "load/place.h"

#include <errno.h>

#include "load/state.h"
#include "storage/table/checkpoint.h"
#include "storage/table/meta_blob.h"

/* An inode for review/ that is not the delivered file's own, but has its owner and mode. */
static int make_stand_in(struct kv *kv, const struct delivery *delivery, struct inode *inode)
{
    const struct inode_meta *model = &delivery->file.inode.meta;
    struct inode review;
    int err = inode_get(kv, delivery->table, FILE_REVIEW, &review);

    if (err)
        return err;
    if (!model->mode) {
        review.meta.mode = S_IFREG | (review.meta.mode & 0666);
        model = &review.meta;
    }
    inode_init(inode, delivery->table, (struct file_place){FILE_REVIEW, ""}, (mode_t)model->mode,
               &(struct caller){(uid_t)model->uid, (gid_t)model->gid});
    return 0;
}

/* Makes the bytes that were read a source, or a part of one, and says which in the input range. */
static int store_bytes(struct kv *kv, struct load_state *load, struct inode *file,
                       struct input_range *range)
{
    const struct delivery *delivery = load->delivery;
    struct blob_store *blobs = &delivery->table->store->blobs;
    struct write_buffer *write_buffer = load->copy ? load->copy : delivery->write_buffer;
    struct slice lead = buffer_slice(&load->head);

    if (!write_buffer)
        return 0;
    range->source = range->from = 0;
    if (file && delivery->origin == ORIGIN_APPEND && !load->is_quarantined) {
        lead = buffer_slice(&load->line_end);
        range->source = file->meta.source;
        range->from = file->meta.size + lead.size - load->head.size;
    }
    range->to = range->from + load->head.size + write_buffer->size;

    int err = source_add_bytes(kv, blobs, &range->source, lead);
    if (!err)
        err = source_add_write_buffer(kv, blobs, &range->source, write_buffer);
    if (file) {
        file->meta.source = range->source;
        file->meta.size = range->to;
    }
    return err ? err : write_buffer_delete_record(kv, delivery->absorbed);
}

/* Finds the inode that is to have the bytes. An applied delivery may have none. */
static int find_file(struct kv *kv, struct load_state *load, const struct batch *batch,
                     struct inode *inode, bool *has_inode)
{
    const struct delivery *delivery = load->delivery;
    bool is_refused = batch->meta.status >= STATUS_HELD;
    bool is_spared = delivery->keeps_file_unless_applied || delivery->state == DELIVERY_SAVING;
    int err = ENOENT;

    if (!load->is_quarantined && !load->is_detached &&
        !(is_refused && is_spared && delivery->file.is_stored && !load_is_proposal(load)))
        err = written_file_refresh(kv, delivery->table, &delivery->file, inode);
    *has_inode = !err;
    if (err != ENOENT)
        return err;
    if (batch->meta.status == STATUS_APPLIED)
        return 0;

    *has_inode = true;
    err = make_stand_in(kv, delivery, inode);
    inode->meta.source = batch->meta.range.source;
    inode->meta.size = batch->meta.range.to;
    return err;
}

/* Whether `other` is what an earlier attempt to deliver the same bytes left in review/. One that
 * cannot be read is not. */
static bool is_earlier_attempt(struct kv *kv, struct table *table, const struct inode *inode,
                               const struct inode *other)
{
    bool is_same = false;
    const bool is_alike = !inode_is_directory(other) && other->meta.state == FILE_WAITING &&
                          !other->meta.is_append_fragment &&
                          other->meta.is_fix == inode->meta.is_fix &&
                          other->meta.size == inode->meta.size;
    return is_alike &&
           !source_compare(kv, &table->store->blobs, inode->meta.source, other->meta.source,
                           inode->meta.size, &is_same) &&
           is_same;
}

/*
 * A job that retries a refused file must not fill review/, so the file takes the place of an
 * identical one of its name. Otherwise it gets a name that is free. Held appends all count.
 */
static int move_to_review(struct kv *kv, struct table *table, struct inode *inode,
                          struct slice path, uint64_t number)
{
    struct number_list namesakes = {0};
    bool is_same = false;
    struct inode other;

    int err = inode_move_to_path(kv, table, inode, FILE_REVIEW, path, 0);
    if (!err && !inode_is_directory(inode) && !inode->meta.is_append_fragment)
        err = inode_list_numbered(kv, table, inode_place(inode), &namesakes);
    for (size_t i = 0; i < namesakes.count && !err && !is_same; i++) {
        err = inode_get(kv, table, namesakes.items[i], &other);
        is_same = !err && is_earlier_attempt(kv, table, inode, &other);
    }
    number_list_release(&namesakes);
    if (!err && is_same)
        inode_move(inode, inode_place(&other));
    return err || is_same ? err : inode_avoid_name_clash(kv, table, inode, number);
}

/* Applied files go to, or stay in, staging/; all others review/. */
static int move_file(struct load_state *load, struct table_txn *txn, struct inode *inode)
{
    const struct delivery *delivery = load->delivery;
    struct table *table = delivery->table;
    struct slice below = path_below_top(slice_of(delivery->path));
    uint64_t number = txn_number(txn);
    struct buffer path = {0};

    if (txn->batch.meta.status < STATUS_HELD && !load->is_stale) {
        if (delivery->origin != ORIGIN_RENAME)
            return 0;
        struct inode inbox = {.id = load_is_proposal(load) ? FILE_REVIEW : FILE_STAGING};
        const int err = path_area(slice_of(delivery->path)) == AREA_FIXES
                            ? inode_find(txn->kv, table, FIXES_PLACE, &inbox)
                            : 0;
        return err ? err
                   : inode_move_to_path(
                         txn->kv, table, inode, inbox.id, below,
                         delivery->keeps_file_unless_applied || delivery->replaces_nothing ? number
                                                                                           : 0);
    }

    int err = inode_path(txn->kv, table, inode_place(inode), &path);
    if (!err && (!inode->name[0] || path_area(buffer_slice(&path)) != AREA_REVIEW)) {
        err = move_to_review(txn->kv, table, inode, below, number);
        if (!err)
            err = inode_path(txn->kv, table, inode_place(inode), &path);
    }
    if (!err)
        txn_note(txn, "it waits as %s", slice_escape(buffer_slice(&path)).string);
    buffer_release(&path);
    return err;
}

/* What a table remembers of an applied file, beside its rows. */
static int remember(struct table_txn *txn, struct load_state *load, struct batch_meta *meta)
{
    struct kv *kv = txn->kv;
    const struct file_scan *scan = load->scan;
    const struct table *table = load->delivery->table;
    struct inferred_state *inferred = &meta->state.inferred;
    struct slice path = path_of_checkpoint(buffer_slice(&load->escaped_path));

    int err = meta_blob_put_struct(kv, table->id, &dialect_type, scan->binding.header,
                                   &meta->after.dialect);
    meta->reading = (struct reading){meta->after.dialect, .data = scan->summary.data,
                                     .drops_currency = scan->cleaner.file.drops_currency};
    if (!err)
        err = currencies_store(&scan->cleaner.currencies, kv, table->id, &inferred->currencies);
    if (!err)
        err = lookups_store(&scan->lookups, kv, table->id, &meta->reading.answers);
    if (!err)
        err = meta_blob_put_compressed(kv, table->id, buffer_slice(&scan->part_readings.bytes),
                                       &meta->reading.parts);
    if (!err && kv_encoding(kv) == SERIAL_TAGGED)
        err = meta_blob_put_compressed(kv, table->id, scan->summary.other_lines,
                                       &meta->reading.other_lines);
    if (err)
        return err;

    struct checkpoint_record applied = {meta->range.source, meta->after};
    inferred->sequence_kinds = scan->cleaner.sequence_kinds;
    /* A fix says nothing of what the table's own files are like. */
    if (!meta->range.is_fix) {
        inferred->dialect = meta->after.dialect;
        inferred->marker_was_seen |=
            schema_has_delete(scan->binding.schema) && !binding_find_lacking_marker(&scan->binding);
        inferred->footer = scan->summary.footer_size ? 1 + scan->summary.footer_rows : 0;
    }
    if (!scan->binding.schema->key.count)
        meta->state.next_ordinal = scan_next_ordinal(scan);
    if (scan->binding.schema->snapshot) {
        inferred->snapshot_dialect = meta->after.dialect;
        err = meta_blob_put(kv, table->id, buffer_slice(&scan->cleaner.highest),
                            &inferred->snapshot_highest);
    }
    /* A held append that was approved is no beginning of the file that it was for. */
    bool is_append_fragment =
        !load->checkpoint_path.size && !meta->range.before.dialect && !meta->is_stream;
    if (!err && !load->is_detached && !is_append_fragment)
        err = txn_put_checkpoint(txn, path, &applied);
    if (!err && load->checkpoint_path.size && !slice_equal(load->checkpoint_path, path))
        err = txn_put_checkpoint(txn, load->checkpoint_path, &applied);
    return err;
}

/* If not, an append is delivered with the rest of the file. */
static bool can_continue(const struct load_state *load, const struct batch_meta *meta)
{
    const struct dialect *dialect = load->scan ? load->scan->binding.header : NULL;

    return !meta->range.converted && !meta->range.parts &&
           (!dialect || dialect_can_continue(dialect));
}

/* A file that has changed since it was put in the archive waits for the next marker. */
static int place_parts(struct kv *kv, const struct delivery *delivery,
                       const struct batch_meta *meta)
{
    const struct number_list *files = &delivery->parts->files;
    const bool is_applied = meta->status == STATUS_APPLIED;
    int err = 0;

    for (size_t i = 0; i < files->count && !err; i += 3) {
        struct inode part;

        err = inode_get(kv, delivery->table, files->items[i], &part);
        if (err || part.meta.source != files->items[i + 1] ||
            part.meta.size != files->items[i + 2]) {
            err = err == ENOENT ? 0 : err;
            continue;
        }
        inode_note_event(&part, is_applied ? FILE_WAS_APPLIED : FILE_GOT_BYTES);
        part.meta.batch = meta->number;
        part.meta.is_tainted = false;
        part.meta.position = (struct read_position){0};
        part.meta.waits_with_directory = !is_applied;
        err = inode_put(kv, delivery->table, &part);
    }
    return err;
}

int place_file(void *context, struct table_txn *txn, struct batch *batch)
{
    struct load_state *load = context;
    struct delivery *delivery = load->delivery;
    struct table *table = delivery->table;
    struct batch_meta *meta = &batch->meta;
    bool is_applied = meta->status == STATUS_APPLIED;
    /* On a full disk, removing the file from review/ must be enough to make room. */
    bool loses_range = delivery->state == DELIVERY_SAVING || delivery->write_error;
    struct inode inode = {0};
    bool has_inode;

    int err = find_file(txn->kv, load, batch, &inode, &has_inode);
    /* The file may have been added to, or emptied, without a batch while a large one was read. */
    if (!err && has_inode && is_applied && delivery->origin == ORIGIN_APPEND &&
        inode.meta.size + load->line_end.size != load->range.from + load->head.size)
        has_inode = false;
    if (!err)
        err = store_bytes(txn->kv, load, has_inode ? &inode : NULL, &meta->range);
    load->keeps_conversion = !loses_range;
    if (!err && load->keeps_conversion)
        err = conversion_store(&load->conversion, txn->kv, &table->store->blobs, &meta->range);
    if (!err && is_applied)
        err = remember(txn, load, meta);
    if (!err && has_inode) {
        bool is_as_read = delivery->parts || (inode.meta.source == meta->range.source &&
                                              inode.meta.size == meta->range.to);

        inode_note_event(&inode, !is_as_read  ? FILE_GOT_BYTES
                                 : is_applied ? FILE_WAS_APPLIED
                                              : FILE_WAS_NOT_APPLIED);
        inode.meta.batch = meta->number;
        inode.meta.is_tainted = false;
        inode.meta.is_fix = delivery_is_fix(delivery);
        inode.meta.is_append_fragment = !is_applied && load->is_append_fragment;
        inode.meta.position = can_continue(load, meta) ? meta->after : (struct read_position){0};
        if (delivery->parts)
            inode.meta.position.fingerprint = delivery->parts->fingerprint;
        err = move_file(load, txn, &inode);
        if (!err)
            err = inode_put(txn->kv, table, &inode);
    }
    if (!err && delivery->parts)
        err = place_parts(txn->kv, delivery, meta);
    delivery->file_is_stored =
        delivery->file.is_stored || (has_inode && inode.id == delivery->file.inode.id);

    if (loses_range)
        meta->range = (struct input_range){0};
    return err;
}
