/* Batches that rewrite a table's rows without a file: restores, and changes to its columns. */
#ifndef COMMAND_REWRITE_H
#define COMMAND_REWRITE_H

#include "load/commit/txn.h"

/* Gives the table these columns. Rows are rewritten only if one is dropped or moved, or a new type
 * spells their values otherwise. EBADMSG if a value does not fit its column's new type. */
int table_reshape(struct table_txn *txn, struct column_set *columns);

/*
 * Returns the table's rows, tombstones and inferred state to what they were after batch `target`; a
 * proposal only plans that. Columns added since stay, empty. Those dropped since come back, unless
 * the batch begins an undo. Pass restore_checkpoints to txn_commit, to restore the checkpoints too.
 */
int table_restore(struct table_txn *txn, uint64_t target);
int restore_checkpoints(void *context, struct table_txn *txn, struct batch *batch);

#endif
