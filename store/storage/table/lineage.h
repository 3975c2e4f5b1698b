/*
 * Which of a table's columns each of its earlier columns has become. An id is not enough to tell: a
 * restore brings a dropped column back under a new id. Nor is a name: a file may bring a column
 * with the name of one that was dropped, and that is another column.
 */
#ifndef STORAGE_TABLE_LINEAGE_H
#define STORAGE_TABLE_LINEAGE_H

#include "storage/table/version.h"

/*
 * Initialises a projection from the columns after `batch` to those of `version`. `batch` must not
 * have been taken back by a plain restore. Release the projection even if this fails.
 */
int lineage_trace(struct kv *kv, const struct version *version, uint64_t batch,
                  struct projection *projection);

#endif
