#include "gc/compaction.h"

#include <errno.h>

#include "base/thresholds.h"
#include "gc/plan_rewrite.h"
#include "gc/segment_rewrite.h"
#include "gc/source_pairing.h"
#include "gc/source_rewrite.h"
#include "storage/kv/segment.h"
#include "storage/table/catalog.h"

#define PATIENCE (60 * CLOCK_SECOND)

enum {
    UNNOTED_BATCHES_MAX = 4096 /* how many small ones may be examined again after a restart */
};

struct compaction {
    struct pace pace;
    bool is_in_background;
    struct error damage; /* the first; it does not stop the rest of the work */
};

static int note_damage(struct compaction *compaction, int err)
{
    if (err == EUCLEAN && !compaction->damage.code)
        error_save(&compaction->damage, err);
    return err == EUCLEAN ? 0 : err;
}

static int put_progress(struct kv *kv, void *context)
{
    struct table *table = context;
    struct table_record record = {0};
    const int err = table_record_get(kv, table, &record);

    record.compacted = table->compacted;
    return err ? err : table_record_put(kv, table, &record);
}

static int compact_batch(struct compaction *compaction, const struct version *version,
                         uint64_t number, bool *is_large)
{
    struct batch batch = {0};

    int err = batch_load(&batch, version->table->db, version->table->id, number);
    *is_large =
        max(batch.meta.plan.bytes, batch.meta.range.to - batch.meta.range.from) >= thresholds.delta;
    if (!err)
        err = note_damage(compaction, source_pair_batch(&compaction->pace, version->table, &batch));
    if (!err && number >= version_state(version)->first_batch)
        err = plan_rewrite(&compaction->pace, version, &batch.meta);
    batch_release(&batch);
    return note_damage(compaction, err);
}

/* Each batch gets a fresh version, since holding one keeps replaced blocks from deletion. */
static int compact_history(struct compaction *compaction, struct table *table)
{
    struct version *version = version_published(table);
    const uint64_t last = version_number(version);
    struct table_record record = {0};

    version_release(version);
    if (table->compacted == last)
        return 0;

    int err = table_record_get(table->db, table, &record);
    table->compacted = max(table->compacted, record.compacted);
    while (!err && table->compacted < last && !(err = pace_yield(&compaction->pace))) {
        bool is_large = false;

        /* A dropped table is purged only while no version is in use. */
        version = version_published(table);
        if (!table->is_dropped)
            err = compact_batch(compaction, version, table->compacted + 1, &is_large);
        if (!err)
            table->compacted = table->is_dropped ? last : table->compacted + 1;
        if (!err && !table->is_dropped &&
            (is_large || table->compacted - record.compacted >= UNNOTED_BATCHES_MAX)) {
            record.compacted = table->compacted;
            err = kv_update(table->db, put_progress, table);
        }
        version_release(version);
    }
    return err;
}

static int compact_histories(struct compaction *compaction)
{
    struct store *store = compaction->pace.store;
    int err = 0;

    for (struct table *table = NULL; (table = catalog_next(store, table));)
        if (!err && table_is_usable(table) && kv_encoding(store->db) == SERIAL_TAGGED)
            err = note_damage(compaction, compact_history(compaction, table));
    return err;
}

/* An expired source must not live on just because an older one, still in use, is a delta of it. */
static int free_base(struct compaction *compaction, uint64_t unused)
{
    struct kv *db = compaction->pace.store->db;
    struct source_record base;
    struct source_record dependant = {0};

    int err = source_find(db, unused, &base);
    if (!err && !base.users && base.dependant)
        err = source_find(db, base.dependant, &dependant);
    if (err || !dependant.users)
        return err == ENOENT ? 0 : err;
    return source_make_whole(&compaction->pace, base.dependant);
}

static int compress_blob_file(struct compaction *compaction, uint64_t id)
{
    return source_compress_blob_file(&compaction->pace, id);
}

static int rewrite_segment(struct compaction *compaction, uint64_t id)
{
    return segment_rewrite(&compaction->pace, id, !compaction->is_in_background);
}

/* Does the work for each id that is not known to be damaged. */
static int work_through(struct compaction *compaction, const struct number_list *ids,
                        struct number_list *damaged, int (*work)(struct compaction *, uint64_t))
{
    int err = 0;

    for (size_t i = 0; i < ids->count && !err; i++) {
        err = number_list_has(damaged, ids->items[i]) ? 0 : work(compaction, ids->items[i]);
        if (err == EUCLEAN) {
            note_damage(compaction, err);
            err = number_list_add(damaged, ids->items[i]);
            number_list_sort(damaged);
        }
    }
    return err;
}

/* Deltas come first, so that a file which is about to become one is not compressed in vain. */
int compaction_run(struct store *store, bool is_in_background)
{
    struct compaction compaction = {{store, is_in_background ? PATIENCE : 0}, is_in_background};
    struct number_list unused = {0};
    struct number_list raw = {0};
    struct number_list segments = {0};
    struct kv_key prefix;

    int err = pace_yield(&compaction.pace);
    if (!err)
        err = blob_file_list(&store->blobs, BLOB_FILE_RAW, &raw);
    if (!err)
        err = compact_histories(&compaction);
    if (!err)
        err = work_through(&compaction, &raw, &store->damaged_blobs, compress_blob_file);
    if (!err)
        err = kv_list_numbers(store->db, kv_key_of_keyspace(&prefix, KEYSPACE_UNUSED), &unused);
    if (!err)
        err = work_through(&compaction, &unused, &store->damaged_blobs, free_base);
    if (!err)
        err = segment_list(store->db, true, &segments);
    if (!err)
        err = work_through(&compaction, &segments, &store->damaged_segments, rewrite_segment);
    number_list_release(&unused);
    number_list_release(&raw);
    number_list_release(&segments);
    return err || !compaction.damage.code ? err : error_restore(&compaction.damage);
}
