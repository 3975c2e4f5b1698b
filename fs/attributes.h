/* Attributes, and how long the kernel may trust them and the names that lead to them. */
#ifndef FS_ATTRIBUTES_H
#define FS_ATTRIBUTES_H

#include "request.h"

/* The newest attributes of a node. For a view this may take long. */
int attributes_read(struct fs *fs, struct node *node, struct attributes *attributes);

struct fuse_entry_param attributes_entry(const struct node *node,
                                         const struct attributes *attributes);

void attributes_reply(fuse_req_t request, struct node *node);

void serve_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info);
void serve_statfs(fuse_req_t request, fuse_ino_t id);
void serve_readlink(fuse_req_t request, fuse_ino_t id);

#endif
