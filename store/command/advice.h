/* Warns of the parts of a valid definition that may not do what its author expects. */
#ifndef COMMAND_ADVICE_H
#define COMMAND_ADVICE_H

#include "load/commit/txn.h"

/* Adds them to the message of the batch that defines `txn->definition`. */
void advice_add_notes(struct table_txn *txn);

#endif
