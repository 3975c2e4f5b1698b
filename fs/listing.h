/* Open directories. A listing is made whole when its start is read, so it is of one moment. */
#ifndef FS_LISTING_H
#define FS_LISTING_H

#include "request.h"

/* For handlers: fills in `info`, and does not reply. */
int open_listing(fuse_req_t request, struct node *node, struct fuse_file_info *info);

#endif
