/*
 * What a table remembers of the keys that were erased from it. Each has a record under its hash,
 * the first 63 bits of SHA-256 over a salt and the encoded key, plus 1. The record is the highest
 * sequence that the key ever had. The salt is the record of hash 0. They are no part of any batch's
 * state, so no restore takes them back, and they change only while the store is not mounted.
 */
#ifndef STORAGE_TABLE_ERASED_KEYS_H
#define STORAGE_TABLE_ERASED_KEYS_H

#include "base/numbers.h"
#include "storage/kv/kv.h"

enum {
    ERASED_SALT_SIZE = 16
};

/* Start one as {0}. */
struct erased_keys {
    unsigned char salt[ERASED_SALT_SIZE];
    struct number_list hashes; /* sorted */
};

int erased_keys_load(struct erased_keys *keys, struct kv *kv, uint64_t table);
void erased_keys_release(struct erased_keys *keys);

/* ENOENT if the key was never erased. Any thread may call it. */
int erased_keys_find(const struct erased_keys *keys, struct kv *kv, uint64_t table,
                     struct slice key, struct buffer *sequence);

/* Inside an update. A lower sequence than the one remembered changes nothing. */
int erased_keys_put(struct kv *kv, uint64_t table, struct slice key, struct slice sequence);

#endif
