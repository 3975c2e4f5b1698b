/*
 * Where each record lies in the store's one LMDB database. An address is a letter for its space,
 * then numbers, then perhaps bytes. A number is its length in bytes and then those bytes, highest
 * first, so that addresses sort as their numbers do.
 */
#ifndef STORAGE_KV_KV_KEY_H
#define STORAGE_KV_KV_KEY_H

#include <assert.h>

#include "base/slice.h"

enum space {
    /* Followed by:          and described in: */
    SPACE_ROOT = 'A',      /* 0                        storage/table/catalog.c  */
    SPACE_TABLE = 'T',     /* table                    storage/table/catalog.c  */
    SPACE_BATCH = 'b',     /* table, batch             storage/table/batch.h    */
    SPACE_DOCUMENT = 'd',  /* table, document          storage/table/meta_blob.h */
    SPACE_GARBAGE = 'g',   /* table, batch             storage/block/manifest.h    */
    SPACE_INDEX = 'i',     /* table, block             storage/block/manifest.h    */
    SPACE_BLOCK = 'k',     /* table, block             storage/block/block.h    */
    SPACE_NAME = 'm',      /* table, directory, name   storage/table/inode.h     */
    SPACE_NODE = 'n',      /* table, file              storage/table/inode.h     */
    SPACE_UNSETTLED = 'o', /* table, file              storage/table/inode.h     */
    SPACE_PATH = 'p',      /* table, hash, hash, batch storage/table/checkpoint.h     */
    SPACE_PLAN = 'q',      /* table, batch, last key   storage/table/plan.h     */
    SPACE_REJECTS = 'r',   /* table, batch, chunk      storage/table/rejects.h  */
    SPACE_DRAFT = 'D',     /* draft                    storage/blob/write_buffer.h    */
    SPACE_EXTENT = 'E',    /* source, end              storage/blob/source.h   */
    SPACE_SPOOL = 'F',     /* spool                    storage/blob/blob_file.h    */
    SPACE_SOURCE = 'S',    /* source                   storage/blob/source.h   */
    SPACE_UNUSED = 'U',    /* source                   storage/blob/source.h   */
};

enum {
    ADDRESS_MAX = 511,     /* LMDB's limit */
    ENCODED_KEY_MAX = 496, /* what that leaves for a primary key, after a table and a batch */
};

struct address {
    size_t size;
    char data[ADDRESS_MAX];
};

static inline struct text address_text(const struct address *address)
{
    return (struct text){address->data, address->size};
}

static inline void address_add_bytes(struct address *address, struct text bytes)
{
    assert(address->size + bytes.size <= ADDRESS_MAX);
    if (bytes.size)
        memcpy(address->data + address->size, bytes.data, bytes.size);
    address->size += bytes.size;
}

static inline void address_add(struct address *address, uint64_t number)
{
    int length = number ? 8 - __builtin_clzll(number) / 8 : 0;

    address->data[address->size++] = (char)length;
    while (length--)
        address->data[address->size++] = (char)(number >> 8 * length);
}

/* Each of these starts an address, and returns it for use in place. */
static inline struct address *address_of_space(struct address *address, enum space space)
{
    address->data[0] = (char)space;
    address->size = 1;
    return address;
}

static inline struct address *address_of(struct address *address, enum space space, uint64_t owner)
{
    address_add(address_of_space(address, space), owner);
    return address;
}

static inline struct address *address_in(struct address *address, enum space space, uint64_t owner,
                                         uint64_t number)
{
    address_add(address_of(address, space, owner), number);
    return address;
}

/* Takes the first number off the rest of an address. */
static inline uint64_t address_take(struct text *rest)
{
    size_t length = rest->size ? smaller((unsigned char)rest->data[0], rest->size - 1) : 0;
    uint64_t number = 0;

    for (size_t i = 1; i <= length; i++)
        number = number << 8 | (unsigned char)rest->data[i];
    *rest = text_after(*rest, smaller(length + 1, rest->size));
    return number;
}

#endif
