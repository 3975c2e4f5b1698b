/*
 * Walks a batch's winners and the table's entries together in key order, calls a merge_fn for each
 * key, and applies the results. A large batch is merged by several threads, each on a key range.
 */
#ifndef LOAD_APPLY_MERGE_H
#define LOAD_APPLY_MERGE_H

#include "load/apply/key_sample.h"
#include "load/classify.h"
#include "load/commit/txn.h"
#include "load/dedupe/dedupe.h"

/* Decides one key. `result` arrives as merge_result_init left it; see classify for the rest. */
typedef int merge_fn(void *context, const struct entry *stored, const struct sort_item *winner,
                     struct merge_room *room, struct merge_result *result);

struct merge_request {
    struct dedupe *winners; /* if NULL, `rule` runs only on the calling thread */
    merge_fn *rule;
    void *context;
    bool visits_all; /* also call `rule` for stored keys that have no winner */
    /* If set, that is needed only where this holds of a block's keys; `to` is empty for no limit.
     */
    bool (*may_visit)(void *context, struct slice from, struct slice to);
    bool writes_rows;
    bool wants_digest;
    bool may_be_held; /* once it is planned; its inserted rows are then nowhere but in the plan */
    struct key_sample *new_keys; /* if set, it gets a sample of the inserted keys */
    const struct version
        *walked; /* if set, its entries take the place of the table's; no rows are written */
};

/* Adds the plan, its counts and the new blocks to the transaction. */
int merge_run(struct table_txn *txn, const struct merge_request *request);

#endif
