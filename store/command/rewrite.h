/* Batches that go through every row with no file: restores, and changes of the table's columns. */
#ifndef COMMAND_REWRITE_H
#define COMMAND_REWRITE_H

#include "load/commit/txn.h"

/* Gives the table these columns. Rows are rewritten only if one is dropped or moved. */
int table_reshape(struct table_txn *txn, struct column_set *columns);

/*
 * Plans, and unless the batch is a proposal makes, the table's rows, tombstones and habits what
 * they were after batch `target`. Columns added since stay, empty. Those dropped since come back,
 * unless the batch begins an undo. Publish it with restore_paths.
 */
int table_restore(struct table_txn *txn, uint64_t target);
int restore_paths(void *context, struct table_txn *txn, struct batch *batch);

#endif
