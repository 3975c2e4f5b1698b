/*
 * Every batch is made under its table's batch lock. Small batches share the lock, and each runs as
 * one kv_update, so that many can go in one commit. A large batch holds the lock exclusively and
 * writes in many updates, the last of which publishes it. Whatever a large batch leaves unpublished
 * is deleted before the next batch starts.
 */
#ifndef LOAD_COMMIT_BATCH_LOCK_H
#define LOAD_COMMIT_BATCH_LOCK_H

#include "storage/table/catalog.h"

enum batch_lock_mode {
    BATCH_LOCK_SMALL,
    BATCH_LOCK_URGENT, /* small, and may use the reserve: see kv_update_with_reserve */
    BATCH_LOCK_LARGE,
};

/* Small and urgent work is given a transaction. Large work is given the database. */
int batch_lock_run(struct table *table, enum batch_lock_mode mode, kv_update_fn *work,
                   void *context);

/* The same from within large work, which already holds the lock, and may make several batches. */
int batch_run_locked(struct table *table, enum batch_lock_mode mode, kv_update_fn *work,
                     void *context);

/* Deletes any blocks, plans and rejects left behind by a batch that was never published. */
int batch_lock_sweep(struct table *table);

/* Deletes the blocks that no batch has published, and the plans and rejects from `batch` on. */
int batch_sweep_from(const struct version *newest, uint64_t batch);

#endif
