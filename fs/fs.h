/*
 * A store as a FUSE filesystem. One thread calls these, in the order given, and a process has one
 * filesystem at a time. Errors are as in store.h.
 */
#ifndef FS_FS_H
#define FS_FS_H

#include "store.h"

struct fs;

struct fs_options {
    const char *source;       /* what the mount table shows as mounted */
    const char *fuse_options; /* comma-separated, as for -o; may be empty */
    unsigned max_read;        /* 0 for no limit */
    /* Told the reason behind an errno, where it is worth a person's time. From any thread. */
    void (*on_trouble)(void *context, const char *message);
    void *context;
};

/* EINVAL if FUSE refuses an option. */
int fs_new(struct fs **made, const struct fs_options *options);

/*
 * Requests are being served when this returns. Block signals first: it starts threads. The
 * mountpoint is an absolute path, and the string must outlive the filesystem.
 */
int fs_mount(struct fs *fs, struct store *store, const char *mountpoint);

/* Returns once someone has unmounted, or once `stop` is readable and the work in hand is done. */
void fs_serve(struct fs *fs, int stop);

/*
 * Unmounts, if the mountpoint still shows this filesystem, and lets go of the store. Files still
 * being written are held.
 */
void fs_destroy(struct fs *fs);

#endif
