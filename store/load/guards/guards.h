/* The checks that hold a batch for a person to look at. */
#ifndef LOAD_GUARDS_GUARDS_H
#define LOAD_GUARDS_GUARDS_H

#include "load/state.h"

/*
 * Each adds a clause to `trips` for every guard that trips: first for what reading the file shows,
 * then for what its plan does. A stream is not held for its rejected rows.
 */
int guards_check_file(const struct table_txn *txn, const struct load_state *load,
                      struct buffer *trips);
void guards_check_plan(const struct table_txn *txn, struct buffer *trips);

#endif
