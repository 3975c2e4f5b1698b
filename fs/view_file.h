/* Views that are open for reading, and links. */
#ifndef FS_VIEW_FILE_H
#define FS_VIEW_FILE_H

#include "request.h"

/* For handlers: fills in `info`, and does not reply. */
int open_view_file(fuse_req_t request, struct node *node, struct fuse_file_info *info);

void serve_readlink(fuse_req_t request, fuse_ino_t id);

#endif
