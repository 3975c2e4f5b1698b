/* The signs that a file is not what its sender meant, which are too weak to hold it. */
#ifndef LOAD_WARNINGS_H
#define LOAD_WARNINGS_H

#include "load/apply/key_sample.h"
#include "load/commit/txn.h"
#include "load/read/scan.h"

/* Sets `warnings` to clauses for the message of a batch that has been planned. */
int warnings_find(const struct table_txn *txn, const struct file_scan *scan,
                  const struct key_sample *new_keys, struct buffer *warnings);

#endif
