/* What a new definition does to a table's columns. */
#ifndef COMMAND_COLUMNS_H
#define COMMAND_COLUMNS_H

#include "load/commit/txn.h"

/* Fits them to `txn->definition`. EBADMSG if that changes what stored rows depend on. */
int columns_redefine(struct table_txn *txn);

#endif
