/*
 * Every batch of a table passes its gate. Small ones share it, and each runs whole as one job, so
 * that many can go in one commit. A large one has the gate to itself, and writes in many jobs, the
 * last of which publishes it. What a large one leaves unpublished is swept away before the next.
 */
#ifndef LOAD_COMMIT_BATCH_LOCK_H
#define LOAD_COMMIT_BATCH_LOCK_H

#include "storage/table/catalog.h"

enum passage {
    PASSAGE_SMALL,
    PASSAGE_URGENT, /* small, and may use the reserve: see db_write_urgently */
    PASSAGE_LARGE,
};

/* Large work may itself pass the same gate, for one batch at a time. */
int gate_pass(struct table *table, enum passage passage, db_job_fn *work, void *context);

/* Deletes what was never published, if there may be any. */
int gate_sweep(struct table *table);

#endif
