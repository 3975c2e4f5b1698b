/* Open files: schema.sql, the scratch files beside it, and all under staging/ and review/. */
#ifndef FS_FILE_H
#define FS_FILE_H

#include "opened.h"

/* The type for a file that is opened with these flags. */
const struct opened_type *file_type(int flags);

void serve_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                  struct fuse_file_info *info);

/* chmod, chown, utimes and truncate, of any node. */
void serve_setattr(fuse_req_t request, fuse_ino_t id, struct stat *wanted, int which,
                   struct fuse_file_info *info);

void serve_fallocate(fuse_req_t request, fuse_ino_t id, int mode, off_t offset, off_t length,
                     struct fuse_file_info *info);

#endif
