/*
 * Prefix compression of ascending keys: each is stored as how many bytes it shares with the one
 * before it, and the rest. This holds the one before. Start it with a size of 0.
 */
#ifndef STORAGE_TABLE_PREFIXED_KEY_H
#define STORAGE_TABLE_PREFIXED_KEY_H

#include "base/varint.h"
#include "storage/kv/kv_key.h"

struct prefixed_key {
    size_t size;
    char data[ENCODED_KEY_MAX];
};

static inline struct slice prefixed_key_slice(const struct prefixed_key *last)
{
    return (struct slice){last->data, last->size};
}

/* Moves on to `key`, and returns how many bytes it shares. */
static ALWAYS_INLINE size_t prefixed_key_set(struct prefixed_key *last, struct slice key)
{
    const size_t shared = slice_shared_size(prefixed_key_slice(last), key);

    assert(key.size <= sizeof last->data);
    slice_put(last->data, key);
    last->size = key.size;
    return shared;
}

/* Moves on to the key that is stored so. False if there can be none. */
static inline bool prefixed_key_extend(struct prefixed_key *last, uint64_t shared,
                                       struct slice rest)
{
    if (shared > last->size || rest.size > sizeof last->data - shared)
        return false;
    slice_put(last->data + shared, rest);
    last->size = shared + rest.size;
    return true;
}

/* These two store it as a number and a slice. The caller makes the room for packing. */
static ALWAYS_INLINE char *prefixed_key_pack_at(char *at, struct prefixed_key *last,
                                                struct slice key)
{
    const size_t shared = prefixed_key_set(last, key);

    return pack_slice_at(pack_number_at(at, shared), slice_after(key, shared));
}

static inline void prefixed_key_unpack(struct unpack *in, struct prefixed_key *last)
{
    const uint64_t shared = unpack_number(in);
    const bool is_key = prefixed_key_extend(last, shared, unpack_slice(in));

    in->failed |= !is_key;
}

#endif
