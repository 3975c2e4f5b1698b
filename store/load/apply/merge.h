/*
 * Walks a batch's winners and the table's entries together, in key order, asks a rule about each
 * key, and has the verdicts applied. Large batches are merged by several threads, a slice each.
 */
#ifndef LOAD_APPLY_MERGE_H
#define LOAD_APPLY_MERGE_H

#include "load/classify.h"
#include "load/commit/txn.h"
#include "load/dedupe/dedupe.h"

/* The verdict comes in undecided, with the stored sequence and row. See classify for the rest. */
typedef int rule_fn(void *context, const struct entry *stored, const struct staged_item *winner,
                    struct verdict_room *room, struct verdict *verdict);

struct merge_request {
    struct dedupe *winners; /* NULL for none; then only the calling thread asks the rule */
    rule_fn *rule;
    void *context;
    bool visits_all; /* the rule is also asked about keys that have no winner */
    bool writes_rows;
    bool wants_digest;
};

/* Adds the plan, its counts and the new blocks to the pending batch. */
int merge(struct pending *pending, const struct merge_request *request);

#endif
