/* Stores a block's record again in one of compaction's codecs. */
#ifndef STORAGE_BLOCK_BLOCK_COMPACTION_H
#define STORAGE_BLOCK_BLOCK_COMPACTION_H

#include "storage/kv/kv.h"

/* Adds the record to a write batch. A delta, or a block that is compacted already, is as it was. */
int block_compact(const struct kv *kv, struct buffer *write_batch, const struct kv_key *kv_key,
                  struct slice record);

#endif
