/* The guards that a definition writes itself, as HOLD WHEN. */
#ifndef LOAD_GUARDS_HOLD_WHEN_H
#define LOAD_GUARDS_HOLD_WHEN_H

#include "load/commit/txn.h"

/* For a batch that has been planned. Adds a clause to `trips` for each condition that holds. */
int hold_when_check(struct table_txn *txn, struct buffer *trips);

/* Notes the first column that a condition counts and the table lacks, as it may be misspelt. */
void hold_when_note_unknown(struct table_txn *txn);

#endif
