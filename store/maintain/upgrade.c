/*
 * Rewrites a store of format 1 or 2 in the newest format. Every record is copied, in key order,
 * into a new database, which then replaces data.mdb. Blob files stay as they are. Until that rename
 * the store is the old one; settle_upgrade, in store_dir.c, finishes what a kill leaves after it.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/thresholds.h"
#include "load/bind/header_resolver.h"
#include "maintain/copier.h"
#include "storage/blob/source.h"
#include "storage/block/manifest.h"
#include "storage/store_dir.h"
#include "storage/table/checkpoint.h"
#include "storage/table/meta_blob.h"

enum {
    UPDATE_SIZE = 16 << 20, /* an update's pages are on the heap until it commits */
    REMEMBERED_BLOBS = 256,
};

struct upgrade;

/* Copies a metadata blob of the table in hand, and sets `*id` to the copy's. */
typedef int copy_blob_fn(struct upgrade *upgrade, uint64_t *id);

struct upgrade {
    struct store *store;
    struct progress *progress;
    struct kv *old;
    struct kv *txn; /* of the new database */

    struct kv_key key; /* of the record in hand; between updates, of the next one */
    uint64_t table;    /* that it belongs to */
    size_t update_size;
    bool has_more;
    struct buffer write_batch;

    /* A metadata blob's id comes from its bytes, so it changes. Most batches share their blobs. */
    struct copied_blob {
        copy_blob_fn *copy;
        uint64_t table;
        uint64_t old_id;
        uint64_t new_id;
    } copied[REMEMBERED_BLOBS];
};

static int copy_definition(struct upgrade *upgrade, uint64_t *id)
{
    struct definition *definition;
    int err = definition_load(upgrade->old, upgrade->table, *id, &definition);

    if (!err)
        err = definition_store(definition, upgrade->txn, upgrade->table, id);
    definition_release(definition);
    return err;
}

static int copy_columns(struct upgrade *upgrade, uint64_t *id)
{
    struct column_set *columns;
    int err = column_set_load(upgrade->old, upgrade->table, *id, &columns);

    if (!err)
        err = column_set_store(columns, upgrade->txn, upgrade->table, id);
    column_set_release(columns);
    return err;
}

static int copy_dialect(struct upgrade *upgrade, uint64_t *id)
{
    struct dialect dialect = {0};
    int err = meta_blob_get_dialect(upgrade->old, upgrade->table, *id, &dialect);

    if (!err)
        err = meta_blob_put_struct(upgrade->txn, upgrade->table, &dialect_type, &dialect, id);
    dialect_release(&dialect);
    return err;
}

static int copy_bytes(struct upgrade *upgrade, uint64_t *id)
{
    struct buffer bytes = {0};
    int err = meta_blob_get(upgrade->old, upgrade->table, *id, &bytes);

    if (!err)
        err = meta_blob_put(upgrade->txn, upgrade->table, buffer_slice(&bytes), id);
    buffer_release(&bytes);
    return err;
}

static int copy_blob(struct upgrade *upgrade, copy_blob_fn *copy, uint64_t *id)
{
    struct copied_blob *slot = &upgrade->copied[*id % REMEMBERED_BLOBS];
    const uint64_t old_id = *id;

    if (!old_id)
        return 0;
    if (slot->copy == copy && slot->table == upgrade->table && slot->old_id == old_id) {
        *id = slot->new_id;
        return 0;
    }

    int err = copy(upgrade, id);
    *slot = (struct copied_blob){copy, upgrade->table, old_id, *id};
    return err;
}

/* Reads a batch's file as events.csv does in the old format, and notes what that finds. */
static int find_reading(struct upgrade *upgrade, struct batch_meta *meta,
                        struct resolver_request *request)
{
    const struct input_range *range = request->range = &meta->range;
    struct header_resolver resolver = {0};
    struct reader_summary summary;
    struct content_reader content;

    request->input = content_reader_init(&content, upgrade->old, &upgrade->store->blobs,
                                         input_range_content(range));
    int err = header_resolver_open(&resolver, request);
    if (!err)
        err = reader_skip_all(resolver.file.reader);
    if (!err)
        err = resolver.file.reader->methods->finish(resolver.file.reader, &summary);
    if (!err) {
        meta->reading.data = summary.data;
        err = meta_blob_put_compressed(upgrade->txn, upgrade->table, summary.other_lines,
                                       &meta->reading.other_lines);
    }
    if (!err)
        err = meta_blob_put_struct(upgrade->txn, upgrade->table, &dialect_type,
                                   resolver.file.reader->dialect, &meta->reading.dialect);
    if (!err && meta->reading.data.records != meta->after.records - range->before.records)
        err = error_set(EBADMSG, "it gives %" PRIu64 " records, and gave %" PRIu64,
                        meta->reading.data.records, meta->after.records - range->before.records);
    header_resolver_release(&resolver);
    content_reader_release(&content);
    return err;
}

static int resolve_reading(struct upgrade *upgrade, struct batch_meta *meta)
{
    struct definition *definition = NULL;
    struct column_set *columns = NULL;
    struct table_record table;
    struct batch_meta before;
    struct kv_key kv_key;

    /* An expired batch's source has been collected, and is never read again. */
    int err = kv_get_struct(upgrade->old, kv_key_of(&kv_key, KEYSPACE_TABLE, upgrade->table),
                            &table_record_type, &table);
    if (err || meta->number < table.reclaimed)
        return err;

    err = batch_load_meta(&before, upgrade->old, upgrade->table, batch_read_as(meta) - 1);
    if (!err)
        err = definition_load(upgrade->old, upgrade->table, before.state.definition, &definition);
    if (!err)
        err = column_set_load(upgrade->old, upgrade->table, before.state.columns, &columns);
    if (!err)
        err = find_reading(
            upgrade, meta,
            &(struct resolver_request){upgrade->old, upgrade->table, definition, columns});
    definition_release(definition);
    column_set_release(columns);
    if (err != EBADMSG)
        return err;
    return error_prefix(
        EUCLEAN,
        "table %s: to go on, write \"expire %" PRIu64
        "\" to its control, since the file of batch %" PRIu64 " cannot be read as it was: ",
        slice_escape(slice_of(table.name.string)).string, meta->number + 1, meta->number);
}

static int convert_batch(struct upgrade *upgrade, void *record)
{
    struct batch_meta *meta = &((struct batch *)record)->meta;
    struct table_state *state = &meta->state;
    const struct {
        copy_blob_fn *copy;
        uint64_t *id;
    } blobs[] = {
        {copy_dialect, &meta->range.before.dialect},
        {copy_dialect, &meta->range.fallback},
        {copy_dialect, &meta->after.dialect},
        {copy_definition, &state->definition},
        {copy_columns, &state->columns},
        {copy_columns, &state->event_columns},
        {copy_dialect, &state->inferred.dialect},
        {copy_dialect, &state->inferred.snapshot_dialect},
        {copy_bytes, &state->inferred.snapshot_highest},
    };
    int err = batch_is_applied_delivery(meta) ? resolve_reading(upgrade, meta) : 0;

    /* An approval takes this time from its proposal, and a follower from its leader. */
    meta->range.is_approved = meta->status == STATUS_APPLIED &&
                              meta->range.first_time != meta->range.time &&
                              !state->follow_cursor.leader;
    for (size_t i = 0; i < COUNT_OF(blobs) && !err; i++)
        err = copy_blob(upgrade, blobs[i].copy, blobs[i].id);
    return err;
}

static int convert_inode(struct upgrade *upgrade, void *record)
{
    return copy_blob(upgrade, copy_dialect, &((struct inode *)record)->meta.position.dialect);
}

static int convert_checkpoint(struct upgrade *upgrade, void *record)
{
    return copy_blob(upgrade, copy_dialect,
                     &((struct checkpoint_record *)record)->position.dialect);
}

static int convert_write_buffer(struct upgrade *upgrade, void *record)
{
    struct write_buffer_label *label = &((struct write_buffer_record *)record)->label;

    upgrade->table = label->table;
    return copy_blob(upgrade, copy_dialect, &label->dialect);
}

/* The records that are structs, and what each needs beside its new encoding. */
static const struct conversion {
    enum keyspace space;
    const struct serial_type *type;
    int (*convert)(struct upgrade *upgrade, void *record);
} conversions[] = {
    {KEYSPACE_BATCH, &batch_type, convert_batch},
    {KEYSPACE_INODE, &inode_type, convert_inode},
    {KEYSPACE_CHECKPOINT, &checkpoint_record_type, convert_checkpoint},
    {KEYSPACE_WRITE_BUFFER, &write_buffer_record_type, convert_write_buffer},
    {KEYSPACE_TABLE, &table_record_type},
    {KEYSPACE_NAME, &name_record_type},
    {KEYSPACE_MANIFEST, &block_ref_type},
    {KEYSPACE_SOURCE, &source_record_type},
    {KEYSPACE_EXTENT, &extent_type},
    {KEYSPACE_BLOB_FILE, &blob_file_type},
};

static int copy_struct(struct upgrade *upgrade, const struct conversion *conversion,
                       struct slice value)
{
    void *record = memory_new(conversion->type->size);
    int err =
        record ? kv_unpack(upgrade->old, &upgrade->key, value, conversion->type, record) : ENOMEM;

    if (!err && conversion->convert)
        err = conversion->convert(upgrade, record);
    if (!err)
        err = kv_put_struct(upgrade->txn, &upgrade->key, conversion->type, record);
    memory_free(record);
    return err;
}

/* Only the manifest says whether a block is a delta. One that it lacks lives on as a base. */
static int copy_block(struct upgrade *upgrade, uint64_t id, struct slice value)
{
    struct block_ref ref = {0};
    enum block_codec codec;
    struct kv_key kv_key;

    int err = kv_get_struct(upgrade->old, kv_key_in(&kv_key, KEYSPACE_MANIFEST, upgrade->table, id),
                            &block_ref_type, &ref);
    const enum block_type type = ref.base ? BLOCK_DELTA : BLOCK_WHOLE;
    if (!err || err == ENOENT)
        err = block_record_open(upgrade->old, type, &value, &codec);
    if (err)
        return err;
    block_record_add(upgrade->txn, &upgrade->write_batch, &upgrade->key, type, codec, value);
    return write_batch_commit(upgrade->txn, &upgrade->write_batch);
}

static int copy_root(struct upgrade *upgrade)
{
    struct root_record root;
    int err = root_get(upgrade->old, &root);

    return err ? err : root_put(upgrade->txn, &root);
}

static int copy_record(void *context, struct slice key, struct slice value)
{
    struct upgrade *upgrade = context;
    const enum keyspace space = (enum keyspace)key.data[0];
    struct slice numbers = slice_after(key, 1);

    upgrade->key.size = 0;
    kv_key_add_bytes(&upgrade->key, key);
    upgrade->has_more = upgrade->update_size >= min(UPDATE_SIZE, thresholds.spill);
    if (upgrade->has_more)
        return KV_STOP;
    upgrade->update_size += key.size + value.size + KV_RECORD_OVERHEAD;
    upgrade->table = kv_key_take(&numbers);
    progress_add(upgrade->progress, 1);

    for (size_t i = 0; i < COUNT_OF(conversions); i++)
        if (conversions[i].space == space)
            return copy_struct(upgrade, &conversions[i], value);
    if (space == KEYSPACE_BLOCK)
        return copy_block(upgrade, kv_key_take(&numbers), value);
    if (space == KEYSPACE_ROOT)
        return copy_root(upgrade);
    /* A metadata blob is copied with the first record that refers to it. */
    return space == KEYSPACE_META_BLOB ? 0 : kv_put(upgrade->txn, &upgrade->key, value);
}

static int copy_some(struct kv *kv, void *context)
{
    struct upgrade *upgrade = context;
    const struct kv_key start = upgrade->key;

    upgrade->txn = kv;
    upgrade->update_size = 0;
    upgrade->has_more = false;
    return kv_scan(upgrade->old, &start, 0, copy_record, upgrade);
}

static int add_fixes(struct kv *kv, void *store)
{
    int err = 0;

    for (struct table *table = NULL; (table = catalog_next(store, table));)
        if (!err && !table->is_dropped)
            err = inode_update_fixes(kv, table);
    return err;
}

static int write_database(struct store *store, const char *path, struct kv_format format,
                          struct progress *progress)
{
    struct upgrade upgrade = {store, progress, store->db, .has_more = true};
    struct copier copier;

    progress_start(progress, "upgrading", kv_count_records(store->db));

    int err = copier_start_replacement(&copier, path, store, format, progress);
    while (!err && upgrade.has_more)
        err = kv_update(copier.db, copy_some, &upgrade);
    if (!err)
        err = kv_update(copier.db, add_fixes, store);
    buffer_release(&upgrade.write_batch);
    return copier_finish(&copier, err);
}

struct upgrade_request {
    struct job job;
    unsigned *version_before;
};

static int upgrade_store(struct store *store, const char *path, void *context)
{
    struct upgrade_request *request = context;
    struct kv_format format = kv_format(store->db);

    *request->version_before = format.version;
    if (format.version == KV_VERSION_LATEST)
        return 0;
    format.version = KV_VERSION_LATEST;

    int err = store_dir_exclude_observers(store);
    if (!err)
        err = write_database(store, path, format, &request->job.progress);
    if (!err)
        err = format_file_prepare(store->directory, format, store_dir_owner(store->directory));
    if (!err)
        err = kv_replace(store->directory);
    return err ? error_prefix(err, "nothing was upgraded: ") : format_file_commit(store->directory);
}

int store_upgrade(const char *path, const struct maintenance *options, unsigned *version_before,
                  unsigned *version_after)
{
    struct upgrade_request request = {job_of(options)};

    request.version_before = version_before;
    *version_after = KV_VERSION_LATEST;
    return copier_rewrite_store(path, &request.job, upgrade_store, &request);
}
