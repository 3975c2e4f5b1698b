/* Removes some rows from a store, with all their past. erasure.h has the outline. */
#include "base/error.h"
#include "base/memory.h"
#include "base/phrase.h"
#include "gc/source_rewrite.h"
#include "maintain/erase/pattern.h"
#include "maintain/erase/relatives.h"
#include "maintain/erase/search.h"
#include "maintain/erase/write_batches.h"
#include "maintain/erase/write_files.h"
#include "maintain/recount.h"
#include "storage/store_dir.h"
#include "storage/table/catalog.h"

static int count_records(struct erasure *erasure, struct member *member)
{
    const struct table *table = member->table;
    int err = 0;

    for (uint64_t number = version_state(member->version)->first_batch;
         number <= version_number(member->version) && !err; number++) {
        struct batch_meta meta;

        err = batch_load_meta(&meta, table->db, table->id, number);
        if (err || !erasure_edits(erasure, &meta))
            continue;

        const struct marks place = marks_place_of(&meta.range);
        const struct marks *marks = erasure_find_marks(erasure, &place);
        member->records += marks ? marks->places.count : 0;
    }
    return err;
}

/* Empty for a relative that loses nothing. */
static void describe(const struct erasure *erasure, const struct member *member, struct buffer *out)
{
    if (member != erasure->target && !member->known_keys && !member->records &&
        !member->files_deleted)
        return;
    buffer_printf(out, "%s %s", erasure->request->only_plans ? "would erase" : "erased",
                  phrase_count(member->live_rows, "row", "rows").string);
    if (member_has_key(member))
        buffer_printf(out, ", the past of %s,",
                      phrase_count(member->known_keys, "key", "keys").string);
    buffer_printf(out, " and %s of its batches' files",
                  phrase_count(member->records, "record", "records").string);
    if (member->files_deleted)
        buffer_printf(out, "; %s %s", erasure->request->only_plans ? "would delete" : "deleted",
                      phrase_count(member->files_deleted, "file", "files").string);
}

static void report(const struct erasure *erasure, const struct member *member)
{
    const struct escaped name = slice_escape(slice_of(member->table->name));
    struct buffer message = {0};

    describe(erasure, member, &message);
    if (message.size)
        job_report(&erasure->job, "%s: %s", name.string, buffer_string(&message));
    if (member != erasure->target && member->version->blocks &&
        version_state(member->version)->expired.events.rows && !patterns_reach(erasure, member))
        job_report(&erasure->job,
                   "%s: it has neither that column nor that key, so rows from its expired files "
                   "may remain; erase them by a column of its own",
                   name.string);
    buffer_release(&message);
}

/* A source that stays cannot be a delta of one that goes. */
static int detach_clean_deltas(struct erasure *erasure)
{
    struct pace pace = {erasure->store};
    int err = 0;

    for (size_t i = 0; i < erasure->dirty.count && !err; i++) {
        struct source_record record;

        err = source_get(erasure->store->db, erasure->dirty.items[i], &record);
        if (!err && record.dependant && !erasure_is_dirty(erasure, record.dependant))
            err = source_make_whole(&pace, record.dependant);
    }
    return err;
}

struct filter {
    const struct erasure *erasure;
    struct number_list edits; /* of all the members; sorted */
};

/* Whether a record is copied as it is. Others are dropped, or written anew. */
static bool is_unchanged(void *context, struct slice kv_key, struct slice record)
{
    const struct filter *filter = context;
    struct slice rest = slice_after(kv_key, 1);
    const uint64_t owner = kv_key_take(&rest);
    struct blob_file file = {0};

    switch ((enum keyspace)kv_key.data[0]) {
    case KEYSPACE_EXTENT:
        return !erasure_is_dirty(filter->erasure, owner);
    case KEYSPACE_BLOB_FILE:
        serial_unpack(record, SERIAL_TAGGED, &blob_file_type, &file);
        return file.state != BLOB_FILE_DEAD && !erasure_is_dirty(filter->erasure, file.source);
    case KEYSPACE_META_BLOB:
        return !relatives_find(filter->erasure, owner) ||
               !number_list_has(&filter->edits, kv_key_take(&rest));
    case KEYSPACE_BATCH:
    case KEYSPACE_BLOCK:
    case KEYSPACE_GARBAGE:
    case KEYSPACE_KEY_LIST_CHUNK:
    case KEYSPACE_MANIFEST:
    case KEYSPACE_PLAN:
    case KEYSPACE_REJECTS:
        return !relatives_find(filter->erasure, owner);
    default:
        return true;
    }
}

static int empty_sources(struct kv *kv, void *context)
{
    const struct number_list *dirty = context;
    int err = 0;

    for (size_t i = 0; i < dirty->count && !err; i++)
        err = recount_empty_source(kv, dirty->items[i]);
    return err;
}

static int copy_unchanged(struct erasure *erasure)
{
    struct filter filter = {erasure};
    int err = 0;

    for (const struct member *member = erasure->target; member && !err; member = member->next)
        err = batch_list_edits(member->table->db, member->table->id, 1, &filter.edits);
    if (!err)
        err = copier_copy(&erasure->copier, erasure->store->db, is_unchanged, &filter);
    if (!err)
        err = copier_flush(&erasure->copier);
    number_list_release(&filter.edits);
    return err ? err : kv_update(erasure->copier.db, empty_sources, &erasure->dirty);
}

static int take_member(struct erasure *erasure, struct member *member)
{
    struct shrinkages shrinkages = {0};
    struct buffer message = {0};

    int err = rows_measure(member, &shrinkages);
    if (!err)
        err = count_records(erasure, member);
    describe(erasure, member, &message);
    if (!err && erasure->copier.db)
        err = message.failed ? buffer_status(&message) : rows_write(erasure, member, &shrinkages);
    if (!err && erasure->copier.db)
        err = batches_write(erasure, member, &shrinkages, buffer_slice(&message));
    memory_free(shrinkages.items);
    buffer_release(&message);
    return err;
}

static int take_members(struct erasure *erasure)
{
    int err = 0;

    for (struct member *member = erasure->target; member && !err; member = member->next)
        err = take_member(erasure, member);
    return err;
}

static int write_store(struct erasure *erasure, const char *path)
{
    struct store *store = erasure->store;

    int err = store_dir_exclude_observers(store);
    if (!err)
        err = detach_clean_deltas(erasure);
    if (!err)
        err = copier_start_replacement(&erasure->copier, path, store, kv_format(store->db),
                                       &erasure->job.progress);
    if (!err)
        err = copy_unchanged(erasure);
    if (!err)
        err = take_members(erasure);
    for (struct member *member = erasure->target; member && !err; member = member->next)
        err = files_write(erasure, member);
    if (!err)
        err = copier_flush(&erasure->copier);
    if (!err)
        err = recount_sources(erasure->copier.db);
    err = copier_finish(&erasure->copier, err);
    return err ? err : kv_replace(store->directory);
}

static int start(struct erasure *erasure)
{
    struct table *table = NULL;
    int err = 0;

    if (kv_encoding(erasure->store->db) != SERIAL_TAGGED)
        return error_set(EINVAL, "it needs a store of the newest format; run upsertfs upgrade");
    /* A table that cannot be opened may follow the target. */
    while ((table = catalog_next(erasure->store, table)))
        err = !err && table->damage ? error_restore(table->damage) : err;
    if (!err)
        err = table_find(erasure->store, erasure->request->table, &table);
    if (!err)
        err = relatives_add(erasure, table);
    table_release(table);
    return err ? err : patterns_start(erasure);
}

static int erase(struct store *store, const char *path, void *context)
{
    struct erasure *erasure = context;

    erasure->store = store;

    int err = start(erasure);
    if (!err)
        err = search_run(erasure);
    for (struct member *member = erasure->target; member && !err; member = member->next)
        err = files_plan(erasure, member);
    if (!err)
        err = erasure->request->only_plans ? take_members(erasure) : write_store(erasure, path);
    for (const struct member *member = erasure->target; member && !err; member = member->next)
        report(erasure, member);
    erasure_release(erasure);
    return err ? error_prefix(err, "nothing was erased: ") : 0;
}

int store_erase(const char *path, const struct erase_request *request,
                const struct maintenance *options)
{
    struct erasure erasure = {job_of(options), request};
    struct store *store;

    if (!request->only_plans)
        return copier_rewrite_store(path, &erasure.job, erase, &erasure);

    int err = store_open(&store, path,
                         &(struct store_options){.observe = true, .memory = options->memory});
    if (err)
        return err;
    err = erase(store, path, &erasure);
    store_close(store);
    return job_conclude(err, path);
}
