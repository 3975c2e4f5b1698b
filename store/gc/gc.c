#include "gc/gc.h"

#include <errno.h>
#include <sys/file.h>

#include "base/disk.h"
#include "base/memory.h"
#include "storage/blob/source.h"
#include "storage/block/manifest.h"
#include "storage/kv/segment.h"
#include "storage/table/catalog.h"
#include "storage/table/inode.h"
#include "storage/table/key_list.h"
#include "storage/table/version.h"

/* How much one update deletes, so that batches are not kept waiting. */
enum {
    BLOCKS_IN_AN_UPDATE = 4096,
    RECORDS_IN_AN_UPDATE = 512,
};

/* Works through a list of numbers, some in each update. */
struct sweep {
    struct table *table;
    struct number_list numbers;
    size_t done;
    size_t done_after; /* what `done` becomes if the running update commits */
    uint64_t end;
};

static int run_sweep(struct sweep *sweep, enum keyspace space, kv_update_fn *update)
{
    struct table *table = sweep->table;
    struct kv_key prefix;

    int err = kv_list_numbers(table->db, kv_key_of(&prefix, space, table->id), &sweep->numbers);
    while (!err && sweep->done < sweep->numbers.count && !table->store->collector.is_stopping) {
        err = kv_update_with_reserve(table->db, update, sweep);
        sweep->done = sweep->done_after;
    }
    number_list_release(&sweep->numbers);
    return err;
}

static int delete_garbage(struct kv *kv, void *context)
{
    struct sweep *sweep = context;
    struct table *table = sweep->table;
    size_t allowance = BLOCKS_IN_AN_UPDATE;
    int err = 0;

    for (sweep->done_after = sweep->done; !err && sweep->done_after < sweep->numbers.count;
         sweep->done_after++) {
        uint64_t batch = sweep->numbers.items[sweep->done_after];

        err = manifest_reclaim(kv, table->id, batch, version_blocks_kept(table, batch), &allowance);
        if (allowance == 0)
            break;
    }
    return err;
}

static int load_and_mask(struct kv *kv, const struct table *table, uint64_t number,
                         struct batch *batch)
{
    const int err = batch_load(batch, kv, table->id, number);

    return !err && batch_mask_message(batch) ? batch_store(batch, kv, table->id) : err;
}

static int scrub_some(struct kv *kv, void *context)
{
    struct sweep *sweep = context;
    struct batch batch = {0};
    int err = 0;

    for (const uint64_t end = min(sweep->end, sweep->done + BLOCKS_IN_AN_UPDATE);
         !err && sweep->done < end; sweep->done++) {
        struct kv_key edits;

        err = load_and_mask(kv, sweep->table, sweep->done, &batch);
        if (!err && batch.meta.range.edits &&
            !number_list_has(&sweep->numbers, batch.meta.range.edits))
            err = kv_delete(kv, kv_key_in(&edits, KEYSPACE_META_BLOB, sweep->table->id,
                                          batch.meta.range.edits));
    }
    batch_release(&batch);
    return err;
}

int gc_scrub_expired(struct table *table)
{
    struct sweep sweep = {table, .done = 1};

    int err = catalog_get_reclaimed(table->db, table, &sweep.end);
    if (!err && sweep.end > 1)
        err = batch_list_edits(table->db, table->id, sweep.end, &sweep.numbers);
    while (!err && sweep.done < sweep.end)
        err = kv_update(table->db, scrub_some, &sweep);
    number_list_release(&sweep.numbers);
    return err;
}

static int delete_batch(struct kv *kv, struct table *table, uint64_t number)
{
    struct batch batch = {0};
    struct kv_key prefix;

    int err = load_and_mask(kv, table, number, &batch);
    if (!err)
        err = source_stop_using(kv, batch.meta.range.source);
    if (!err)
        err = source_stop_using(kv, batch.meta.range.converted);
    batch_release(&batch);
    if (!err)
        err = kv_delete_all(kv, kv_key_in(&prefix, KEYSPACE_PLAN, table->id, number));
    return err ? err : kv_delete_all(kv, kv_key_in(&prefix, KEYSPACE_REJECTS, table->id, number));
}

static int delete_expired(struct kv *kv, void *context)
{
    struct sweep *sweep = context;
    uint64_t number;

    int err = catalog_get_reclaimed(kv, sweep->table, &number);
    for (uint64_t end = min(sweep->end, number + RECORDS_IN_AN_UPDATE); !err && number < end;
         number++)
        err = delete_batch(kv, sweep->table, number);
    return err ? err : catalog_set_reclaimed(kv, sweep->table, number);
}

/* Deletes the plans and rejects of the batches before `end`, and releases their sources. */
static int reclaim_batches(struct table *table, uint64_t end)
{
    for (;;) {
        uint64_t next;
        int err = catalog_get_reclaimed(table->db, table, &next);

        if (err || next >= end)
            return err;
        if (table->store->collector.is_stopping)
            return error_plain(ECANCELED);
        err = kv_update_with_reserve(table->db, delete_expired,
                                     &(struct sweep){.table = table, .end = end});
        if (err)
            return err;
    }
}

static int delete_inodes(struct kv *kv, void *context)
{
    struct sweep *sweep = context;
    struct table *table = sweep->table;
    size_t end = min(sweep->numbers.count, sweep->done + RECORDS_IN_AN_UPDATE);
    int err = 0;

    for (sweep->done_after = sweep->done; !err && sweep->done_after < end; sweep->done_after++) {
        struct kv_key kv_key;
        struct inode inode;

        err = inode_get(kv, table, sweep->numbers.items[sweep->done_after], &inode);
        if (!err)
            err = source_stop_using(kv, inode.meta.source);
        if (!err)
            err = kv_delete(kv, kv_key_in(&kv_key, KEYSPACE_INODE, table->id, inode.id));
    }
    return err;
}

int gc_delete_table_records(struct kv *db, uint64_t table)
{
    static const enum keyspace spaces[] = {
        KEYSPACE_BLOCK,     KEYSPACE_MANIFEST,       KEYSPACE_GARBAGE,  KEYSPACE_PLAN,
        KEYSPACE_REJECTS,   KEYSPACE_CHECKPOINT,     KEYSPACE_NAME,     KEYSPACE_META_BLOB,
        KEYSPACE_UNAPPLIED, KEYSPACE_KEY_LIST_CHUNK, KEYSPACE_KEY_LIST, KEYSPACE_ERASED,
        KEYSPACE_INODE,     KEYSPACE_BATCH,
    };
    struct kv_key prefix;
    int err = 0;

    for (size_t i = 0; i < COUNT_OF(spaces) && !err; i++)
        err = kv_delete_all(db, kv_key_of(&prefix, spaces[i], table));
    return err;
}

static int purge(struct table *table)
{
    struct kv_key prefix;
    uint64_t last;

    int err = kv_last_number(table->db, kv_key_of(&prefix, KEYSPACE_BATCH, table->id), &last);
    if (!err)
        err = reclaim_batches(table, last + 1);
    if (!err)
        err = run_sweep(&(struct sweep){.table = table}, KEYSPACE_INODE, delete_inodes);
    if (!err && table->store->collector.is_stopping)
        err = error_plain(ECANCELED);
    return err ? err : gc_delete_table_records(table->db, table->id);
}

/* A mere reference does not count: the kernel may cache a dropped table's names for days. */
static bool is_being_read(struct table *table)
{
    return table->open_file_count || version_any_in_use(table);
}

static int reclaim_table(struct table *table)
{
    const uint64_t first_kept = version_first_kept(table);
    uint64_t reclaimed = first_kept;

    int err = run_sweep(&(struct sweep){.table = table}, KEYSPACE_GARBAGE, delete_garbage);
    if (!err)
        err = catalog_get_reclaimed(table->db, table, &reclaimed);
    if (err || reclaimed >= first_kept)
        return err;
    err = key_list_reclaim(table->db, table->id, first_kept);
    return err ? err : reclaim_batches(table, first_kept);
}

/* The unlink is synced before the record is deleted, so no file is left without a record. */
static int remove_dead_blob_files(struct store *store)
{
    struct number_list dead = {0};
    struct kv_key kv_key;

    int err = blob_file_list(&store->blobs, BLOB_FILE_DEAD, &dead);
    if (!err && dead.count && flock(store->removal_lock_fd, LOCK_EX | LOCK_NB) == 0) {
        for (size_t i = 0; i < dead.count; i++)
            blob_file_unlink(&store->blobs, dead.items[i]);
        flock(store->removal_lock_fd, LOCK_UN);
        err = disk_sync(store->blobs.directory);
        for (size_t i = 0; i < dead.count && !err; i++)
            err = kv_delete_all(store->db, kv_key_of(&kv_key, KEYSPACE_BLOB_FILE, dead.items[i]));
    }
    number_list_release(&dead);
    return err;
}

static int remove_dead_segments(struct store *store)
{
    struct number_list dead = {0};

    int err = segment_list(store->db, false, &dead);
    if (!err && dead.count && flock(store->removal_lock_fd, LOCK_EX | LOCK_NB) == 0) {
        err = segment_remove(store->db, &dead);
        flock(store->removal_lock_fd, LOCK_UN);
    }
    number_list_release(&dead);
    return err;
}

struct unused {
    struct blob_store *blobs;
    const uint64_t *sources;
    size_t count;
};

static int delete_sources(struct kv *kv, void *context)
{
    const struct unused *unused = context;
    int err = 0;

    for (size_t i = 0; i < unused->count && !err; i++)
        err = source_delete(kv, unused->blobs, unused->sources[i]);
    return err;
}

int gc_collect_sources(struct store *store)
{
    struct number_list unused = {0};
    struct kv_key prefix;

    mutex_lock(&store->gc_lock, RANK_GC);
    int err = kv_list_numbers(store->db, kv_key_of_keyspace(&prefix, KEYSPACE_UNUSED), &unused);
    for (size_t i = 0; i < unused.count && !err; i += RECORDS_IN_AN_UPDATE)
        err = kv_update_with_reserve(store->db, delete_sources,
                                     &(struct unused){&store->blobs, unused.items + i,
                                                      min(unused.count - i, RECORDS_IN_AN_UPDATE)});
    if (!err)
        err = remove_dead_blob_files(store);
    if (!err)
        err = remove_dead_segments(store);
    mutex_unlock(&store->gc_lock);
    number_list_release(&unused);
    return err;
}

int gc_collect(struct store *store)
{
    struct error first = {0};
    struct table *table = catalog_next(store, NULL);

    store->garbage = 0;
    while (table) {
        struct table *next = catalog_next(store, table_retain(table));
        bool is_purged = table->is_dropped && !is_being_read(table);
        int err = is_purged ? purge(table) : table_is_usable(table) ? reclaim_table(table) : 0;

        if (is_purged && !err)
            err = catalog_delete_dropped(table);
        else
            table_release(table);
        if (err && !first.code)
            error_save(&first, err);
        table = next;
    }

    int err = gc_collect_sources(store);
    if (!err)
        err = kv_trim(store->db);
    kv_refill_reserve(store->db);
    return first.code ? error_restore(&first) : err;
}
