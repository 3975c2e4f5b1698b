/*
 * Carries out merge results in key order: records each in the plan, counts it, and writes the
 * blocks that it changes. Each thread of a merge has an applier of its own. Nothing that it writes
 * is part of the table until the batch is committed.
 */
#ifndef LOAD_APPLY_APPLY_H
#define LOAD_APPLY_APPLY_H

#include "load/apply/block_writer.h"
#include "load/apply/key_sample.h"
#include "load/classify.h"
#include "storage/table/uuid_key.h"

/* What a merge's appliers share. */
struct apply_context {
    struct block_writers writers;
    bool writes_rows; /* if false, only the plan is written */
    bool is_large;
    bool keeps_new_rows;
    bool wants_digest;
    struct key_sample *new_keys; /* or NULL */
};

struct applier {
    struct apply_context *shared;
    struct block_writer writer;
    struct plan_writer plan;
    struct uuid_key uuids;
    char spelling[ENCODED_KEY_MAX]; /* backs `spelling` in the current decision */

    struct counts counts;
    struct plan_summary summary;
    struct view_sizes sizes;
    uint64_t changed_in_digits; /* the net change, modulo 2^64 */
    uint64_t rows_gone;
    uint64_t soft_deleted;
};

void applier_init(struct applier *applier, struct apply_context *shared);
void applier_release(struct applier *applier);

/* If rows are written, the block writer must be at `stored`, or at the place for a new key. */
int applier_decide(struct applier *applier, const struct entry *stored,
                   struct merge_result *result);

/* Call this at the end of each key range. */
int applier_flush(struct applier *applier);

/* Writes what is left, and adds its counts to the transaction. */
int applier_finish(struct applier *applier);

#endif
