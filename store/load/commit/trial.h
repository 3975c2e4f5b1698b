/*
 * Batches that are run to see what they would do. Each builds on the one before, but none gets a
 * record, so their blocks and plans are leftovers, which nobody reads and a restart sweeps. The
 * caller holds the batch lock exclusively throughout.
 */
#ifndef LOAD_COMMIT_TRIAL_H
#define LOAD_COMMIT_TRIAL_H

#include "storage/table/checkpoint.h"
#include "storage/table/version.h"

/* Start one as {0}. */
struct trial {
    struct version *version; /* as its batches so far leave the table */
    uint64_t restored;       /* the batch whose checkpoints hold where it has set none */
    struct trial_checkpoint *checkpoints;
    size_t count;
    size_t capacity;
};

/* Its batches are numbered after the next real one, which can therefore be planned meanwhile. */
int trial_start(struct trial *trial, struct version *base, uint64_t restored);

/* Sweeps what it has written, unless `outcome` is an error. Returns that, or its own. */
int trial_finish(struct trial *trial, const struct version *base, int outcome);

/* checkpoint_get, as of a trial. Without one, it is the table's own. */
int trial_get_checkpoint(const struct trial *trial, struct kv *kv, uint64_t table,
                         struct slice path, struct checkpoint_record *applied);
int trial_put_checkpoint(struct trial *trial, struct slice path,
                         const struct checkpoint_record *applied);

#endif
