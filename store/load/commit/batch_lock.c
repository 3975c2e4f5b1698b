#include "load/commit/batch_lock.h"

#include <errno.h>

#include "storage/block/manifest.h"
#include "storage/table/version.h"

static int sweep_batches(struct table *table, enum keyspace space, uint64_t from)
{
    struct kv_key start;
    size_t prefix = kv_key_of(&start, space, table->id)->size;

    kv_key_add(&start, from);
    return kv_delete_from(table->db, &start, prefix);
}

int batch_sweep_from(const struct version *newest, uint64_t batch)
{
    struct table *table = newest->table;

    int err = manifest_sweep(table->db, table->id, version_state(newest)->next_block);
    if (!err)
        err = sweep_batches(table, KEYSPACE_PLAN, batch);
    return err ? err : sweep_batches(table, KEYSPACE_REJECTS, batch);
}

static int sweep(struct table *table)
{
    if (!table->may_have_leftovers)
        return 0;

    struct version *version = version_working(table);
    int err = batch_sweep_from(version, version_number(version) + 1);
    version_release(version);
    table->may_have_leftovers = err != 0;
    return err;
}

int batch_run_locked(struct table *table, enum batch_lock_mode mode, kv_update_fn *work,
                     void *context)
{
    assert(lock_is_held(&table->batch_lock));
    if (table->is_dropped)
        return error_set(ENOENT, "the table has been dropped");
    int err = sweep(table);
    if (err)
        return err;
    if (mode == BATCH_LOCK_SMALL)
        return kv_update(table->db, work, context);
    if (mode == BATCH_LOCK_URGENT)
        return kv_update_with_reserve(table->db, work, context);

    err = work(table->db, context);
    if (err && !table->is_dropped) {
        struct error cause;

        error_save(&cause, err);
        table->may_have_leftovers = true;
        sweep(table);
        error_restore(&cause);
    }
    return err;
}

int batch_lock_run(struct table *table, enum batch_lock_mode mode, kv_update_fn *work,
                   void *context)
{
    bool is_shared = mode != BATCH_LOCK_LARGE;

    if (table->store->options.read_only)
        return error_set(EROFS, "the store is open for reading only");

    if (is_shared) {
        rwlock_read(&table->batch_lock, RANK_BATCH_LOCK);
        is_shared = !table->may_have_leftovers;
        if (!is_shared)
            rwlock_unlock(&table->batch_lock);
    }
    if (!is_shared)
        rwlock_write(&table->batch_lock, RANK_BATCH_LOCK);
    int err = batch_run_locked(table, mode, work, context);
    rwlock_unlock(&table->batch_lock);
    return err;
}

static int do_nothing(struct kv *kv, void *context)
{
    (void)kv;
    (void)context;
    return 0;
}

int batch_lock_sweep(struct table *table)
{
    return batch_lock_run(table, BATCH_LOCK_LARGE, do_nothing, NULL);
}
