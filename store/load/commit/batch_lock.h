/*
 * Every batch of a table passes its batch lock. Small ones share it, and each runs whole as one
 * update, so that many can go in one commit. A large one has the batch lock to itself, and writes
 * in many updates, the last of which publishes it. What a large one leaves unpublished is swept
 * away before the next.
 */
#ifndef LOAD_COMMIT_BATCH_LOCK_H
#define LOAD_COMMIT_BATCH_LOCK_H

#include "storage/table/catalog.h"

enum batch_lock_mode {
    BATCH_LOCK_SMALL,
    BATCH_LOCK_URGENT, /* small, and may use the reserve: see kv_update_with_reserve */
    BATCH_LOCK_LARGE,
};

/* Large work may itself pass the same batch lock, for one batch at a time. */
int batch_lock_run(struct table *table, enum batch_lock_mode batch_lock_mode, kv_update_fn *work,
                   void *context);

/* Deletes what was never published, if there may be any. */
int batch_lock_sweep(struct table *table);

#endif
