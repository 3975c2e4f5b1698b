/*
 * Bytes that many of a table's batches share: a definition, a list of columns, a file's dialect.
 * A metadata blob's id is its hash, or the next free number after it, and is never 0.
 */
#ifndef STORAGE_TABLE_META_BLOB_H
#define STORAGE_TABLE_META_BLOB_H

#include "format/csv/dialect.h"
#include "storage/kv/kv.h"

/* For a update. Equal bytes get equal ids. */
int meta_blob_put(struct kv *kv, uint64_t table, struct slice bytes, uint64_t *id);

/* Id 0 gives no bytes. */
int meta_blob_get(struct kv *kv, uint64_t table, uint64_t id, struct buffer *bytes);

/* Turns the id of one table's metadata blob into that of a copy in another. */
int meta_blob_copy(struct kv *kv, uint64_t from, uint64_t to, uint64_t *id);

int meta_blob_put_dialect(struct kv *kv, uint64_t table, const struct csv_dialect *dialect,
                          uint64_t *id);

/* Id 0 leaves the dialect as it is. */
int meta_blob_get_dialect(struct kv *kv, uint64_t table, uint64_t id, struct csv_dialect *dialect);

#endif
