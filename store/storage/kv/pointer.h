/*
 * What LMDB holds in place of a value that is in a segment: three numbers, as in the struct below.
 * Its checksum has some bits inverted, which is what tells it from a record.
 */
#ifndef STORAGE_KV_POINTER_H
#define STORAGE_KV_POINTER_H

#include "storage/kv/kv.h"

struct pointer {
    uint64_t segment;
    uint64_t offset;
    uint64_t size; /* of the value, with its checksum */
};

/* Whether the values of this KV key's keyspace may be in segments. */
bool pointer_is_allowed(struct slice kv_key);

/* Whether an LMDB value is an intact pointer. */
bool pointer_unpack(struct slice kv_key, struct slice value, struct pointer *pointer);

void pointer_add(struct buffer *write_batch, struct slice kv_key, struct pointer pointer);

#endif
