/* How a store is mounted. */
#ifndef FS_OPTIONS_H
#define FS_OPTIONS_H

struct fs_options {
    const char *source;       /* what the mount table shows as mounted */
    const char *fuse_options; /* comma-separated, as for -o; may be empty */
    unsigned max_read;        /* 0 for no limit */
    /* Receives, unescaped, the message behind an errno that is worth logging. From any thread. */
    void (*on_background_error)(void *context, const char *message);
    void *context;
};

#endif
