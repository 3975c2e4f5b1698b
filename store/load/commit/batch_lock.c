#include "load/commit/batch_lock.h"

#include <errno.h>

#include "storage/block/manifest.h"
#include "storage/table/version.h"

static _Thread_local const struct table *held_alone;

static int sweep_batches(struct table *table, enum space space, uint64_t from)
{
    struct address start;
    size_t prefix = address_of(&start, space, table->id)->size;

    address_add(&start, from);
    return db_delete_from(table->db, &start, prefix);
}

static int sweep(struct table *table)
{
    if (!table->may_have_leftovers)
        return 0;

    struct version *version = version_working(table);
    int err = index_sweep(table->db, table->id, version_state(version)->next_block);
    if (!err)
        err = sweep_batches(table, SPACE_PLAN, version_number(version) + 1);
    if (!err)
        err = sweep_batches(table, SPACE_REJECTS, version_number(version) + 1);
    version_release(version);
    table->may_have_leftovers = err != 0;
    return err;
}

static int run(struct table *table, enum passage passage, db_job_fn *work, void *context)
{
    if (table->is_dropped)
        return error_set(ENOENT, "the table has been dropped");
    int err = sweep(table);
    if (err)
        return err;
    if (passage == PASSAGE_SMALL)
        return db_write(table->db, work, context);
    if (passage == PASSAGE_URGENT)
        return db_write_urgently(table->db, work, context);

    err = work(context);
    if (err && !table->is_dropped) {
        struct error cause;

        error_save(&cause, err);
        table->may_have_leftovers = true;
        sweep(table);
        error_restore(&cause);
    }
    return err;
}

int gate_pass(struct table *table, enum passage passage, db_job_fn *work, void *context)
{
    const struct table *held_before = held_alone;
    bool is_shared = passage != PASSAGE_LARGE;

    if (table->store->options.read_only)
        return error_set(EROFS, "the store is open for reading only");
    if (held_alone == table)
        return run(table, passage, work, context);

    if (is_shared) {
        rwlock_read(&table->gate, RANK_GATE);
        is_shared = !table->may_have_leftovers;
        if (!is_shared)
            rwlock_unlock(&table->gate);
    }
    if (!is_shared) {
        rwlock_write(&table->gate, RANK_GATE);
        held_alone = table;
    }
    int err = run(table, passage, work, context);
    held_alone = held_before;
    rwlock_unlock(&table->gate);
    return err;
}

static int do_nothing(void *context)
{
    (void)context;
    return 0;
}

int gate_sweep(struct table *table)
{
    return gate_pass(table, PASSAGE_LARGE, do_nothing, NULL);
}
