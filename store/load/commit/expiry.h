/*
 * Expiry only moves a table's `first_batch` on, and takes the batches passed over out of the views'
 * sizes. Their plans and sources are deleted later, once no reader's version has them. Batch
 * records, rows and tombstones stay.
 */
#ifndef LOAD_COMMIT_EXPIRY_H
#define LOAD_COMMIT_EXPIRY_H

#include "load/commit/txn.h"

/* For the update that publishes an applied batch: expires what it, or retain_days, asks for. */
int expiry_advance(const struct table_txn *txn, struct batch_meta *meta);

/* For a table that is getting no batches: adds one to expire what retain_days no longer keeps. */
int expiry_tend(struct table *table);

#endif
