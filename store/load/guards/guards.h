/* The checks that hold a batch for a person to look at. */
#ifndef LOAD_GUARDS_GUARDS_H
#define LOAD_GUARDS_GUARDS_H

#include "load/state.h"

/*
 * Both add a clause to `trips` for each guard that trips. The first checks what reading the file
 * showed, and the second what its plan would do. A stream is not held for its rejected rows.
 */
int guards_check_file(const struct table_txn *txn, const struct load_state *load,
                      struct buffer *trips);
void guards_check_plan(const struct table_txn *txn, const struct load_state *load,
                       struct buffer *trips);

/* The guards that concern one file. They go to the scan's `part_trips`, for guards_check_file. */
int guards_check_part(const struct table_txn *txn, const struct load_state *load, bool is_last);

/* The part of guards_check_file that needs only the counts. */
void guards_check_rejects(const struct schema *schema, const struct counts *counts,
                          struct buffer *trips);

#endif
