#include "command/retention.h"

#include <unistd.h>

#include "base/clock.h"
#include "load/commit/batch_lock.h"
#include "load/commit/expiry.h"
#include "load/commit/txn.h"

static int record_expiry(struct kv *kv, void *table)
{
    struct user_name user = user_name(geteuid());
    struct table_txn txn;

    txn_begin(&txn, kv, table, BATCH_COMMAND, slice_of("schema.sql"), slice_of(user.string));
    txn_note(&txn, "retain_days: older batches lost their sources and history");

    int err = txn_commit(&txn, NULL, NULL);
    txn_release(&txn);
    return err;
}

int retention_enforce(struct table *table)
{
    struct version *version = version_published(table);
    uint64_t now = clock_now();
    uint64_t first;
    bool passes_file = false;
    int err = 0;

    /* A table that is in use expires old batches whenever it commits a new one. */
    if (now > version->batch.meta.time + CLOCK_DAY)
        err = expiry_find_first_retained(version->table->db, version, version_schema(version), now,
                                         &first, &passes_file);
    version_release(version);
    return !err && passes_file ? batch_lock_run(table, BATCH_LOCK_URGENT, record_expiry, table)
                               : err;
}
