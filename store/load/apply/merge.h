/*
 * Walks a batch's winners and the table's entries together, in key order, asks a rule about each
 * key, and has the results applied. Large batches are merged by several threads, a key range each.
 */
#ifndef LOAD_APPLY_MERGE_H
#define LOAD_APPLY_MERGE_H

#include "load/classify.h"
#include "load/commit/txn.h"
#include "load/dedupe/dedupe.h"

/* The result comes in undecided, with the stored sequence and row. See classify for the rest. */
typedef int merge_fn(void *context, const struct entry *stored, const struct sort_item *winner,
                     struct merge_room *room, struct merge_result *result);

struct merge_request {
    struct dedupe *winners; /* NULL for none; then only the calling thread asks the rule */
    merge_fn *rule;
    void *context;
    bool visits_all; /* the rule is also asked about keys that have no winner */
    bool writes_rows;
    bool wants_digest;
};

/* Adds the plan, its counts and the new blocks to the transaction. */
int merge_run(struct table_txn *txn, const struct merge_request *request);

#endif
