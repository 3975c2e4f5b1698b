/*
 * Whatever the kernel has open: a file, a view, a listing or `control`. Each kind starts its own
 * struct with a `struct opened`, and the handlers here pass requests on to its methods.
 */
#ifndef FS_OPENED_H
#define FS_OPENED_H

#include "request.h"

struct opened;

/* Those that take a request run as its handler, but do not reply. Only `close` is required. */
struct opened_methods {
    int (*read)(struct opened *opened, fuse_req_t request, char *into, size_t size, uint64_t offset,
                size_t *got);
    int (*write)(struct opened *opened, fuse_req_t request, struct slice data, uint64_t offset);
    int (*flush)(struct opened *opened, fuse_req_t request);
    int (*sync)(struct opened *opened, fuse_req_t request);
    /* Whether `close` would change the table, and so needs a ticket. */
    bool (*has_work)(struct opened *opened);
    /*
     * Called before `close` when no RELEASE will come. `why` completes the sentence "its writer
     * ...". Only files that are open for writing have this method.
     */
    void (*abandon)(struct opened *opened, const char *why);
    /* Frees it. */
    void (*close)(struct opened *opened, struct fs *fs);
};

struct opened {
    const struct opened_methods *methods;
    LIST_ENTRY(opened) link;
};

/* Whether any file is open for writing, not counting `control`. */
bool opened_list_has_writers(struct opened_list *list);

/* Abandons and closes whatever the kernel never released. The session must have stopped. */
void opened_close_all(struct fs *fs);

/* Adds `opened` to the list, and stores it in `info` for the reply to an open. */
void opened_add(struct fs *fs, struct opened *opened, struct fuse_file_info *info);
struct opened *opened_of(const struct fuse_file_info *info);

/* Undoes an open whose reply the kernel did not take. */
void opened_cancel(struct fs *fs, const struct fuse_file_info *info);

/* The handlers, for directories too. */
void serve_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                struct fuse_file_info *info);
void serve_write(fuse_req_t request, fuse_ino_t id, const char *data, size_t size, off_t offset,
                 struct fuse_file_info *info);
void serve_flush(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info);
void serve_fsync(fuse_req_t request, fuse_ino_t id, int data_only, struct fuse_file_info *info);
void serve_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info);

#endif
