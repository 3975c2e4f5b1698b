/*
 * A table's `control` file. Each line runs inside the write that ends it, so that its writer sees
 * the error. A write that stops short of a line end is taken to end the line too, unless it looks
 * like a full buffer: then the rest of the line is awaited, until the file is closed.
 */
#ifndef FS_CONTROL_H
#define FS_CONTROL_H

#include "request.h"

/* For handlers: fills in `info`, and does not reply. */
int open_control(fuse_req_t request, struct node *node, struct fuse_file_info *info);

#endif
