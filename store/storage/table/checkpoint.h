/*
 * What was last applied at each path under staging/, kept after the file has gone. A path has a
 * record for each batch that changed this, so that a restore can put it back. The KV key holds two
 * hashes of the path, and the record is a struct checkpoint_record.
 */
#ifndef STORAGE_TABLE_CHECKPOINT_H
#define STORAGE_TABLE_CHECKPOINT_H

#include "storage/table/batch.h"

struct checkpoint_record {
    uint64_t source;
    struct read_position position;
};

/* All zeros if nothing was applied there. */
int checkpoint_get(struct kv *kv, uint64_t table, struct slice path,
                   struct checkpoint_record *applied);
int checkpoint_get_as_of(struct kv *kv, uint64_t table, struct slice path, uint64_t batch,
                         struct checkpoint_record *applied);

/* Call these inside an update. */
int checkpoint_put(struct kv *kv, uint64_t table, struct slice path, uint64_t batch,
                   const struct checkpoint_record *applied);

/* Records under `batch` that every path's checkpoint is again what it was after `target`. */
int checkpoint_restore_all(struct kv *kv, uint64_t table, uint64_t target, uint64_t batch);

extern const struct serial_type checkpoint_record_type;

#endif
