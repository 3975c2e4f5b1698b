/*
 * A store as a FUSE filesystem. One thread calls these, in the order given, and a process has one
 * filesystem at a time. Errors are as in store.h.
 */
#ifndef FS_FS_H
#define FS_FS_H

#include "api/store.h"
#include "options.h"

struct fs;

/* EINVAL if FUSE refuses an option. */
int fs_new(struct fs **made, const struct fs_options *options);

/*
 * Requests are being served when this returns. Block signals first: it starts threads. The
 * mountpoint is an absolute path, and the string must outlive the filesystem.
 */
int fs_mount(struct fs *fs, struct store *store, const char *mountpoint);

/* Returns after an unmount, or once `stop` is readable and the requests under way are done. */
void fs_serve(struct fs *fs, int stop);

/*
 * Unmounts, if the mountpoint still shows this filesystem, and lets go of the store. Files still
 * being written are held.
 */
void fs_destroy(struct fs *fs);

#endif
