/*
 * What was last applied at each path under staging/, kept after the file has gone. A path has a
 * record for each batch that changed this, so that a restore can put it back. The address holds two
 * hashes of the path, and the record is the numbers of a struct applied_path.
 */
#ifndef STORAGE_TABLE_CHECKPOINT_H
#define STORAGE_TABLE_CHECKPOINT_H

#include "storage/table/batch.h"

struct applied_path {
    uint64_t source;
    struct progress progress;
};

/* All zeros if nothing was applied there. */
int path_get(struct db *db, uint64_t table, struct text path, struct applied_path *applied);

/* These are for a job. */
int path_put(struct db *db, uint64_t table, struct text path, uint64_t batch,
             const struct applied_path *applied);

/* Makes every path, as of `batch`, what it was after batch `target`. */
int path_restore_all(struct db *db, uint64_t table, uint64_t target, uint64_t batch);

#endif
