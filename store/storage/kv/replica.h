/* Makes one database hold exactly the records of another, writing only those that differ. */
#ifndef STORAGE_KV_REPLICA_H
#define STORAGE_KV_REPLICA_H

#include "base/progress.h"
#include "storage/kv/kv.h"

/*
 * `from` is a KV_SNAPSHOT. Pointers are copied as they are, so `to` needs the same segments. With
 * `is_atomic` it takes one update, and otherwise many. Adds the size of what it writes to `*bytes`.
 */
int replica_update(struct kv *to, struct kv *from, bool is_atomic, struct progress *progress,
                   uint64_t *bytes);

#endif
