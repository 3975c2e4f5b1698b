/* The SETATTR handler: chmod, chown, utimes and truncate. */
#ifndef FS_SETATTR_H
#define FS_SETATTR_H

#include "libfuse.h"

void serve_setattr(fuse_req_t request, fuse_ino_t id, struct stat *wanted, int which,
                   struct fuse_file_info *info);

#endif
