/*
 * Expiry only advances a table's `first_batch`, and subtracts the expired batches from the views'
 * sizes. Their plans and sources are deleted later, once no reader's version has them. Batch
 * records, rows and tombstones stay.
 */
#ifndef LOAD_COMMIT_EXPIRY_H
#define LOAD_COMMIT_EXPIRY_H

#include "storage/table/version.h"

/* Finds the first batch that retain_days keeps at `now`, and whether any delivery would expire. */
int expiry_find_first_retained(struct kv *kv, const struct version *version,
                               const struct schema *schema, uint64_t now, uint64_t *first,
                               bool *passes_file);

/*
 * For the commit of an applied batch, which takes the table from `base` to `next`. Expires the
 * batches before `first`, or if that is 0 those that retain_days no longer keeps.
 */
int expiry_advance(struct kv *kv, struct version *base, const struct version *next, uint64_t first,
                   struct batch_meta *meta);

#endif
