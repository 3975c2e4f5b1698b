/* Open directories. A listing is built in full when its start is read, and served from memory. */
#ifndef FS_LISTING_H
#define FS_LISTING_H

#include "request.h"

/* For handlers: fills in `info`, and does not reply. */
int open_listing(fuse_req_t request, struct node *node, struct fuse_file_info *info);

#endif
