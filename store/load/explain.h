/* The message of a delivery's batch, as audit.csv shows it. Each function adds its clauses. */
#ifndef LOAD_EXPLAIN_H
#define LOAD_EXPLAIN_H

#include "load/state.h"

/* Why the batch has its status. `trips` is what the guards said. */
void explain_status(const struct load_state *load, struct table_txn *txn, const char *trips);

/* Why the file could not be read, which is the calling thread's error. Keeps that as the load's
 * cause. */
void explain_failure(struct load_state *load, struct table_txn *txn);

/* What reading left out, added or rejected. */
void explain_scan(struct file_scan *scan, struct table_txn *txn);

/* Keeps what there is to say of the file in hand, for explain_scan. */
void explain_part(struct file_scan *scan);

#endif
