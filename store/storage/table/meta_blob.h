/*
 * Content-addressed bytes that a table's batches share: a definition, a column set, a dialect and
 * the like. A metadata blob's id comes from its hash, with linear probing on a collision, and is
 * never 0.
 */
#ifndef STORAGE_TABLE_META_BLOB_H
#define STORAGE_TABLE_META_BLOB_H

#include "format/dialect.h"
#include "storage/kv/kv.h"

/* Call it inside an update. Equal bytes get equal ids. */
int meta_blob_put(struct kv *kv, uint64_t table, struct slice bytes, uint64_t *id);
int meta_blob_put_struct(struct kv *kv, uint64_t table, const struct serial_type *type,
                         const void *object, uint64_t *id);

/* Id 0 gives no bytes. */
int meta_blob_get(struct kv *kv, uint64_t table, uint64_t id, struct buffer *bytes);

/* Copies a metadata blob from table `from` to table `to`, and sets `*id` to the copy's id. */
int meta_blob_copy(struct kv *kv, uint64_t from, uint64_t to, uint64_t *id);

/* These two keep the bytes as a zstd frame. No bytes have id 0. */
int meta_blob_put_compressed(struct kv *kv, uint64_t table, struct slice bytes, uint64_t *id);
int meta_blob_get_compressed(struct kv *kv, uint64_t table, uint64_t id, struct buffer *bytes);

/* Id 0 leaves the dialect as it is. */
int meta_blob_get_dialect(struct kv *kv, uint64_t table, uint64_t id, struct dialect *dialect);

#endif
