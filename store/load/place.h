/* Stores a delivered file's bytes, and puts it in staging/ or review/ as its status says. */
#ifndef LOAD_PLACE_H
#define LOAD_PLACE_H

#include "load/commit/txn.h"

/* A txn_fn, whose context is a struct load_state. */
int place_file(void *context, struct table_txn *txn, struct batch *batch);

#endif
