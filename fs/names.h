/* Opening, making, removing and renaming what a name stands for. */
#ifndef FS_NAMES_H
#define FS_NAMES_H

#include "request.h"

/* Opens directories as well as files. */
void serve_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info);

void serve_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode);
void serve_unlink(fuse_req_t request, fuse_ino_t parent, const char *name);
void serve_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name);
void serve_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                  const char *new_name, unsigned flags);

/* A table holds only files and directories, so these give EPERM. */
void serve_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                 dev_t device);
void serve_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name);
void serve_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t parent, const char *name);

#endif
