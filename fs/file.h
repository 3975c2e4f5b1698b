/* Open files: schema.sql, the scratch files beside it, and all under staging/ and review/. */
#ifndef FS_FILE_H
#define FS_FILE_H

#include "request.h"

/* These are for handlers, and do not reply. The first two fill in `info`. */
int open_file(fuse_req_t request, struct node *node, struct fuse_file_info *info);
int create_file(fuse_req_t request, struct node *directory, const char *name, mode_t mode,
                struct fuse_file_info *info, struct attributes *made, struct node **node);

/* `info` is NULL for truncate(2), which goes by name. */
int resize_file(fuse_req_t request, struct node *node, struct fuse_file_info *info, uint64_t size);

void serve_fallocate(fuse_req_t request, fuse_ino_t id, int mode, off_t offset, off_t length,
                     struct fuse_file_info *info);

#endif
