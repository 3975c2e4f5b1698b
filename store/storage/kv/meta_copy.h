/*
 * "data.meta" is a copy of LMDB's newest meta page, with a checksum. If that page is lost, the
 * other would silently give the store as it was one commit earlier. The copy is written after each
 * commit and never synced, so it may be old or missing. Only a repair reads it.
 */
#ifndef STORAGE_KV_META_COPY_H
#define STORAGE_KV_META_COPY_H

#include "storage/kv/page_format.h"

#define META_COPY_FILE "data.meta"

/* Ignores a failure. */
void meta_copy_write(int fd, int data_fd, size_t page_size, size_t transaction);

/* False if there is no intact copy. */
bool meta_copy_read(int directory, struct meta_page *meta);

#endif
