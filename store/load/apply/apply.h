/*
 * Carries results out, in key order: records each in the plan, counts it, and writes the blocks
 * that it changes. Each thread of a merge has an applier of its own. Nothing that it writes is
 * part of the table until the batch is published.
 */
#ifndef LOAD_APPLY_APPLY_H
#define LOAD_APPLY_APPLY_H

#include "load/apply/block_writer.h"
#include "load/classify.h"
#include "storage/table/uuid_key.h"

/* What a merge's appliers share. */
struct applying {
    struct block_writers writers;
    bool writes_rows; /* else it is only a plan */
    bool keeps_new_rows;
    bool wants_digest;
};

struct applier {
    struct applying *shared;
    struct block_writer writer;
    struct plan_writer plan;
    struct uuid_key uuids;
    char spelling[ENCODED_KEY_MAX]; /* room for that of a decision */

    struct counts counts;
    struct plan_summary summary;
    struct view_sizes sizes;
    uint64_t changed_in_digits; /* what it adds, modulo 2^64 */
    uint64_t rows_gone;
    uint64_t soft_deleted;
};

void applier_init(struct applier *applier, struct applying *shared);
void applier_release(struct applier *applier);

/* If it writes rows, its block writer must be at the stored entry, or at the place for a new one.
 */
int applier_decide(struct applier *applier, const struct entry *stored,
                   struct merge_result *result);

/* Ends a range of keys. */
int applier_flush(struct applier *applier);

/* Writes what is left, and adds its counts to the transaction. */
int applier_finish(struct applier *applier);

#endif
