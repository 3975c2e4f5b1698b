/*
 * One page of LMDB holds the records of many tables. So each record has a mirror, under its KV key
 * with the top bit set, which puts it in the other half of the tree. Only a repair reads it.
 *
 *     byte 0, then the value as LMDB has it; or, for rows or a file that have pages of their own,
 *     byte 1, its size as a number, and its checksum, by which those pages can be found
 *
 * Formats 1 and 2 have none. Private to storage/kv/.
 */
#ifndef STORAGE_KV_MIRROR_H
#define STORAGE_KV_MIRROR_H

#include "storage/kv/kv.h"

/* Inside an update. These take the original's key, and its value in two parts. */
int mirror_put(struct kv *kv, struct slice kv_key, struct slice record, struct slice checksum);
int mirror_delete(struct kv *kv, struct slice kv_key);

/* Gives the value, or only its checksum if it is large. False if the mirror is malformed. */
bool mirror_unpack(struct slice mirror, struct slice *bytes, uint64_t *size);

#endif
