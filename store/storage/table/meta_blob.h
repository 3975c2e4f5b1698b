/*
 * Bytes that many of a table's batches share: a definition, a list of columns, a file's dialect.
 * A document's id is its hash, or the next free number after it, and is never 0.
 */
#ifndef STORAGE_TABLE_META_BLOB_H
#define STORAGE_TABLE_META_BLOB_H

#include "format/csv/dialect.h"
#include "storage/kv/kv.h"

/* For a job. Equal bytes get equal ids. */
int document_put(struct db *db, uint64_t table, struct text bytes, uint64_t *id);

/* Id 0 gives no bytes. */
int document_get(struct db *db, uint64_t table, uint64_t id, struct buffer *bytes);

/* Turns the id of one table's document into that of a copy in another. */
int document_copy(struct db *db, uint64_t from, uint64_t to, uint64_t *id);

int document_put_dialect(struct db *db, uint64_t table, const struct csv_dialect *dialect,
                         uint64_t *id);

/* Id 0 leaves the dialect as it is. */
int document_get_dialect(struct db *db, uint64_t table, uint64_t id, struct csv_dialect *dialect);

#endif
