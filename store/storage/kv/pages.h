/*
 * LMDB trusts its own pages: a damaged one can crash it, or hide records. So their structure is
 * verified before it follows them. What the records hold is left to their checksums.
 */
#ifndef STORAGE_KV_PAGES_H
#define STORAGE_KV_PAGES_H

#include <stdbool.h>
#include <stddef.h>

/* Verifies the two meta pages, which are all that LMDB reads to open the file. */
int pages_check_head(int fd);

/*
 * Verifies the trees that `transaction` sees, which the caller holds open. With `is_thorough` it
 * also reads the first page of each large value. EAGAIN if later commits have replaced its meta
 * page: begin another.
 */
int pages_check_trees(int fd, size_t transaction, bool is_thorough);

#endif
