/* Reads the file of a batch, or a file in an inbox, under the definition of its time. */
#ifndef MAINTAIN_ERASE_STORED_FILE_H
#define MAINTAIN_ERASE_STORED_FILE_H

#include "load/read/visit.h"
#include "maintain/erase/erasure.h"
#include "storage/table/inode.h"

/* EBADMSG if it cannot be read so. */
int stored_file_visit_batch(const struct member *member, const struct batch *batch,
                            const struct scan_visitor *visitor);
int stored_file_visit_inode(const struct member *member, const struct inode *inode,
                            const struct scan_visitor *visitor);

/* Which bytes a file has. `batch` gets its last batch, or batch 0; release that even on failure. */
int stored_file_locate(const struct member *member, const struct inode *inode, struct batch *batch,
                       struct marks *place);

/* Visits each file in a member's inboxes that may have rows. */
int stored_file_list(const struct member *member,
                     int (*visit_file)(void *context, const struct inode *inode, const char *path),
                     void *context);

#endif
