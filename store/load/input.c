#include "load/input.h"

#include <errno.h>

#include "format/file_reader.h"
#include "storage/table/checkpoint.h"
#include "storage/table/meta_blob.h"

/* A line that the append completes is read again, as the start of the batch. */
static int follow_last_line(struct kv *kv, struct load_state *load, struct version *base,
                            const struct inode *inode)
{
    struct resumption *resumption = &load->resumption;

    int err = resumption_examine(resumption, kv, base, inode, load->delivery->write_buffer);
    if (err)
        return err;
    if (!resumption->may_continue || resumption->why_held[0]) {
        err = resumption_add_line_end(kv, base->table, inode, load->delivery->write_buffer,
                                      &load->line_end);
        load->range.before.lines -= load->line_end.size == 0;
        return err;
    }
    load->range.before = resumption->before;
    buffer_set(&load->head, buffer_slice(&resumption->line));
    return buffer_status(&load->head);
}

/*
 * If a restore took a file's rows back, its fingerprint must not say that they are applied. Rows
 * that an undo took out are to stay out, so there it does.
 */
static int disown_restored(struct kv *kv, const struct version *base, struct slice path,
                           const struct inode *inode, struct read_position *position)
{
    const struct table *table = base->table;
    struct checkpoint_record applied;
    uint64_t undone;

    int err = checkpoint_get(kv, table->id, path, &applied);
    /* After a reread, the file goes on as it was read then. */
    if (!err && applied.source == inode->meta.source && applied.position.dialect)
        position->dialect = applied.position.dialect;
    if (err || applied.position.fingerprint == inode->meta.position.fingerprint)
        return err;
    err = batch_find_undone(kv, table->id, version_number(base), inode->meta.source,
                            inode->meta.size, &undone);
    if (!err && !undone)
        position->fingerprint = ~position->fingerprint;
    return err;
}

static int choose_append(struct kv *kv, struct load_state *load, struct version *base,
                         struct slice path)
{
    const struct delivery *delivery = load->delivery;
    const struct schema *schema = version_schema_for(base, load->range.is_fix);
    struct table *table = delivery->table;
    struct input_range *range = &load->range;
    struct checkpoint_record last;
    struct inode inode = {0};

    int err = written_file_refresh(kv, table, &delivery->file, &inode);
    load->is_detached = err == ENOENT;
    if (err && err != ENOENT)
        return err;
    /* An append that a crash left belongs to no file. */
    if (schema && schema->converter && delivery->file.inode.id)
        return load_restart(load, DELIVERY_NEEDS_WHOLE);
    if (!load->is_detached && inode.meta.size) {
        if (inode.meta.state != FILE_APPLIED || !inode.meta.position.dialect || !schema ||
            schema->snapshot || inode.meta.is_fix != range->is_fix)
            return load_restart(load, DELIVERY_NEEDS_WHOLE);
        range->before = inode.meta.position;
        if (range->before.last_size)
            err = follow_last_line(kv, load, base, &inode);
        if (!err && inode.meta.batch < version_state(base)->last_restore)
            err = disown_restored(kv, base, path, &inode, &range->before);
        range->from = inode.meta.size + load->line_end.size - load->head.size;
        if (!err && schema->has_occurrence) {
            err = source_pin(&table->store->blobs, inode.meta.source);
            load->pinned = range->source = err ? 0 : inode.meta.source;
        }
        return err;
    }
    if (range->before.dialect)
        return 0;
    if (load->is_detached && delivery->file.inode.meta.size && schema &&
        (schema->snapshot || schema->has_occurrence))
        return load_restart(load, DELIVERY_NEEDS_WHOLE);

    if (!load->is_detached && !delivery->is_stream)
        load->checkpoint_path = path;
    if (range->is_fix)
        return 0;
    err = checkpoint_get(kv, table->id, path, &last);
    range->fallback =
        last.position.dialect ? last.position.dialect : version_state(base)->inferred.dialect;
    return err;
}

/* A file that came from the table's leader is read as the leader's wherever it goes. */
static void keep_read_under(struct input_range *range, const struct input_range *earlier)
{
    range->read_under = earlier->read_under;
    if (earlier->parts == PARTS_OF_DIRECTORY)
        range->parts = earlier->parts;
    if (range->read_under)
        range->fallback = earlier->fallback;
}

static int choose_rename(struct kv *kv, struct load_state *load)
{
    const struct directory_parts *parts = load->delivery->parts;
    struct table *table = load->delivery->table;
    struct inode inode;

    int err = inode_get(kv, table, load->delivery->file.inode.id, &inode);
    if (!err)
        err = source_pin(&table->store->blobs, inode.meta.source);
    if (err)
        return err;
    load->pinned = inode.meta.source;
    if (!parts) {
        load->range.source = inode.meta.source;
        load->range.to = inode.meta.size;
    }
    load->is_append_fragment = inode.meta.is_append_fragment;
    if (inode.meta.is_append_fragment)
        load->checkpoint_path = (struct slice){0};
    if (inode.meta.state != FILE_WAITING)
        return 0;
    load->has_other_parts = parts && parts->fingerprint != inode.meta.position.fingerprint;

    err = batch_load(&load->approved, kv, table->id, inode.meta.batch);
    if (!load->range.is_fix)
        keep_read_under(&load->range, &load->approved.meta.range);
    if (load->conversion.kept && load->approved.meta.range.edits) {
        load->range.edits = load->approved.meta.range.edits;
        load->range.parts = load->approved.meta.range.parts;
    }
    if (err || load->approved.meta.status == STATUS_FAILED || load_is_proposal(load)) {
        load->approved.meta.number = 0;
        return err;
    }
    load->checkpoint_path = load->approved.checkpoint_path;
    load->range.first_time = load->approved.meta.range.first_time;
    load->range.is_approved = true;
    return 0;
}

int input_choose(struct load_state *load, const struct table_txn *txn)
{
    const struct delivery *delivery = load->delivery;
    const struct write_buffer *write_buffer = load->copy ? load->copy : delivery->write_buffer;
    struct slice path = path_of_checkpoint(buffer_slice(&load->escaped_path));
    struct input_range *range = &load->range;
    int err = 0;

    *range = load->is_quarantined ? (struct input_range){0} : delivery->range;
    range->is_fix = delivery_is_fix(delivery);
    range->time = range->time ? range->time : txn->batch.meta.time;
    range->first_time = range->first_time ? range->first_time : range->time;
    load->line_end.size = 0;
    load->checkpoint_path = path;
    resumption_release(&load->resumption);
    if (!load->is_quarantined)
        load->head.size = 0;

    if (load->is_quarantined) {
        keep_read_under(range, &delivery->range);
        range->edits = delivery->range.edits;
        range->lacks_regions = delivery->range.lacks_regions;
        range->parts = range->edits ? delivery->range.parts : range->parts;
        range->converted = delivery->range.converted;
        range->converted_size = delivery->range.converted_size;
        load->checkpoint_path = load->is_append_fragment ? (struct slice){0} : path;
    } else if (delivery->origin == ORIGIN_APPEND) {
        load->checkpoint_path = (struct slice){0};
        err = choose_append(txn->kv, load, txn->base, path);
    } else if (delivery->origin == ORIGIN_RENAME) {
        err = choose_rename(txn->kv, load);
    } else if (delivery->origin == ORIGIN_REPLAY) {
        load->checkpoint_path = delivery->checkpoint_path;
    }
    load->content = write_buffer && !range->converted ? content_of_write_buffer(write_buffer)
                                                      : input_range_content(range);
    load->content.head = buffer_slice(&load->head);
    return err;
}

static int make_head(struct load_state *load, uint64_t meta_blob)
{
    struct table *table = load->delivery->table;
    struct version *version = version_published(table);
    const struct schema *schema = version_schema_for(version, load->range.is_fix);
    struct definition *leader = NULL;
    struct dialect dialect = {0};
    struct buffer cut_line = load->head;

    load->head = (struct buffer){0};
    int err = meta_blob_get_dialect(table->db, table->id, meta_blob, &dialect);
    if (!err)
        err = definition_load(table->db, table->id, load->range.read_under, &leader);

    if (!err && schema) {
        const struct read_options options =
            leader ? schema_options_under(schema, leader->schema) : schema->reading;

        err = file_add_head(&dialect, &options, &load->head);
    }
    definition_release(leader);
    buffer_add_slice(&load->head, buffer_slice(&cut_line));
    buffer_release(&cut_line);
    dialect_release(&dialect);
    version_release(version);
    return err ? err : buffer_status(&load->head);
}

int input_quarantine(struct load_state *load)
{
    const struct delivery *delivery = load->delivery;
    struct blob_store *blobs = &delivery->table->store->blobs;
    const struct input_range *range = &load->range;
    const uint64_t from = load->needs_start ? 0 : range->from;
    uint64_t dialect = load->needs_start && !range->before.is_headless ? 0 : range->before.dialect;
    int err = 0;

    if (!dialect && load->scan && load->scan->position.is_headless && !range->read_under)
        dialect = range->fallback;
    load->is_quarantined = true;
    load->is_append_fragment = dialect != 0;
    if (dialect && !range->edits)
        err = make_head(load, dialect);
    if (err || delivery->write_buffer)
        return err;

    err = write_buffer_new(blobs, &load->copy);
    if (!err)
        err = content_copy(
            blobs,
            range->edits ? input_range_content(range)
                         : (struct content){.source = range->source, .from = from, .to = range->to},
            load->copy);
    return err ? err : write_buffer_sync(load->copy);
}
