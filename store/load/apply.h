/*
 * Carries verdicts out, in key order: records each in the plan, counts it, and writes the blocks
 * that it changes. Each thread of a merge has an applier of its own. Nothing that it writes is
 * part of the table until the batch is published.
 */
#ifndef LOAD_APPLY_H
#define LOAD_APPLY_H

#include "load/audit.h"
#include "load/classify.h"

/* What a merge's appliers share. */
struct applying {
    struct pending *pending;
    bool writes_rows; /* else it is only a plan */
    bool keeps_inserted_rows;
    bool wants_digest;
    _Atomic uint64_t next_block;
    pthread_mutex_t lock; /* for adding to the pending batch */
};

struct applier {
    struct applying *shared;
    struct buffer parcel;
    struct plan_writer plan;
    struct block_builder builder;

    size_t position; /* of the stored block in hand */
    bool is_replacing;
    size_t entries_before; /* in the builder when that block was entered */

    struct counts counts;
    struct plan_summary summary;
    struct volume volume;
    uint64_t since_digits; /* what it adds, modulo 2^64 */
    uint64_t rows_gone;
};

void applier_init(struct applier *applier, struct applying *shared);
void applier_release(struct applier *applier);

/*
 * Between entering and leaving a stored block, each of its entries in the applier's range is kept
 * or decided. The block is replaced if any is decided, or if `is_forced`.
 */
int applier_enter(struct applier *applier, size_t position, bool is_forced);
int applier_keep(struct applier *applier, const struct entry *stored);
int applier_decide(struct applier *applier, const struct entry *stored, struct verdict *verdict);
int applier_leave(struct applier *applier);

/* Ends a range of keys. */
int applier_flush(struct applier *applier);

/* Writes what is left, and adds its counts to the pending batch. */
int applier_finish(struct applier *applier);

#endif
