/* Runs the merge of a scanned file, with the classifier that the table's options call for. */
#ifndef LOAD_PLAN_H
#define LOAD_PLAN_H

#include "load/apply/key_sample.h"
#include "load/state.h"

/* Adds the plan to the transaction; and with `writes_rows`, the rows that it leaves. */
int plan_make(struct load_state *load, struct table_txn *txn, bool writes_rows,
              struct key_sample *new_keys);

#endif
