/*
 * The keys of the store's one LMDB database. A KV key is a letter for its keyspace, then numbers,
 * then perhaps bytes. A number is encoded as its length and then its big-endian bytes, so that keys
 * sort as their numbers do.
 */
#ifndef STORAGE_KV_KV_KEY_H
#define STORAGE_KV_KV_KEY_H

#include <assert.h>

#include "base/slice.h"

enum keyspace {
    /* Each comment lists what follows the letter, then the record's header under storage/. */
    KEYSPACE_ROOT = 'A',           /* the format number less 1: table/catalog.h */
    KEYSPACE_TABLE = 'T',          /* table: table/catalog.h */
    KEYSPACE_BATCH = 'b',          /* table, batch: table/batch.h */
    KEYSPACE_META_BLOB = 'd',      /* table, metadata blob: table/meta_blob.h */
    KEYSPACE_ERASED = 'e',         /* table, hash: table/erased_keys.h */
    KEYSPACE_GARBAGE = 'g',        /* table, batch: block/manifest.h */
    KEYSPACE_MANIFEST = 'i',       /* table, block: block/manifest.h */
    KEYSPACE_BLOCK = 'k',          /* table, block: block/block.h */
    KEYSPACE_NAME = 'm',           /* table, directory, name: table/inode.h */
    KEYSPACE_INODE = 'n',          /* table, file: table/inode.h */
    KEYSPACE_UNAPPLIED = 'o',      /* table, file: table/inode.h */
    KEYSPACE_CHECKPOINT = 'p',     /* table, hash, hash, batch: table/checkpoint.h */
    KEYSPACE_PLAN = 'q',           /* table, batch, last key: table/plan.h */
    KEYSPACE_REJECTS = 'r',        /* table, batch, chunk: table/rejects.h */
    KEYSPACE_KEY_LIST = 'x',       /* table, batch: table/key_list.h */
    KEYSPACE_KEY_LIST_CHUNK = 'y', /* table, batch, last key: table/key_list.h */
    KEYSPACE_WRITE_BUFFER = 'D',   /* write buffer: blob/write_buffer.h */
    KEYSPACE_EXTENT = 'E',         /* source, end: blob/source.h */
    KEYSPACE_BLOB_FILE = 'F',      /* blob file: blob/blob_file.h */
    KEYSPACE_SOURCE = 'S',         /* source: blob/source.h */
    KEYSPACE_UNUSED = 'U',         /* source: blob/source.h */
    KEYSPACE_SEGMENT = 'V',        /* segment: kv/segment_record.h */
};

enum {
    KV_KEY_MAX = 511,      /* LMDB's limit */
    ENCODED_KEY_MAX = 496, /* what that leaves for a primary key, after a table and a batch */
};

struct kv_key {
    size_t size;
    char data[KV_KEY_MAX];
};

static inline struct slice kv_key_slice(const struct kv_key *kv_key)
{
    return (struct slice){kv_key->data, kv_key->size};
}

static inline void kv_key_add_bytes(struct kv_key *kv_key, struct slice bytes)
{
    assert(kv_key->size + bytes.size <= KV_KEY_MAX);
    if (bytes.size)
        memcpy(kv_key->data + kv_key->size, bytes.data, bytes.size);
    kv_key->size += bytes.size;
}

static inline void kv_key_add(struct kv_key *kv_key, uint64_t number)
{
    int length = number ? 8 - __builtin_clzll(number) / 8 : 0;

    kv_key->data[kv_key->size++] = (char)length;
    while (length--)
        kv_key->data[kv_key->size++] = (char)(number >> 8 * length);
}

/* Each of these starts a KV key, and returns it for use in place. */
static inline struct kv_key *kv_key_of_keyspace(struct kv_key *kv_key, enum keyspace space)
{
    kv_key->data[0] = (char)space;
    kv_key->size = 1;
    return kv_key;
}

static inline struct kv_key *kv_key_of(struct kv_key *kv_key, enum keyspace space, uint64_t owner)
{
    kv_key_add(kv_key_of_keyspace(kv_key, space), owner);
    return kv_key;
}

static inline struct kv_key *kv_key_in(struct kv_key *kv_key, enum keyspace space, uint64_t owner,
                                       uint64_t number)
{
    kv_key_add(kv_key_of(kv_key, space, owner), number);
    return kv_key;
}

/* Takes the first number off the rest of a KV key. */
static inline uint64_t kv_key_take(struct slice *rest)
{
    size_t length = rest->size ? min((unsigned char)rest->data[0], rest->size - 1) : 0;
    uint64_t number = 0;

    for (size_t i = 1; i <= length; i++)
        number = number << 8 | (unsigned char)rest->data[i];
    *rest = slice_after(*rest, min(length + 1, rest->size));
    return number;
}

/* The keys of mirrors: see mirror.h. */
enum {
    MIRROR_BIT = 0x80
};

static inline bool kv_key_is_mirror(struct slice kv_key)
{
    return kv_key.size && (kv_key.data[0] & MIRROR_BIT);
}

/* The key of a record's mirror, or the reverse. */
static inline struct slice kv_key_flip_mirror(struct slice kv_key, struct kv_key *room)
{
    room->size = 0;
    kv_key_add_bytes(room, kv_key);
    room->data[0] = (char)(kv_key.data[0] ^ MIRROR_BIT);
    return kv_key_slice(room);
}

/* The key itself, if it is no mirror's. */
static inline struct slice kv_key_original(struct slice kv_key, struct kv_key *room)
{
    return kv_key_is_mirror(kv_key) ? kv_key_flip_mirror(kv_key, room) : kv_key;
}

#endif
