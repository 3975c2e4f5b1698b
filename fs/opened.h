/*
 * Whatever the kernel has open: a file, a view, a listing or `control`. Each kind starts its own
 * struct with a `struct opened`, and the handlers here pass requests on to its type.
 */
#ifndef FS_OPENED_H
#define FS_OPENED_H

#include "request.h"

struct opened;

/* Methods that take a request run as its handler, but do not reply. Only `close` is required. */
struct opened_type {
    size_t size; /* of the kind's own struct, which starts zeroed */
    /* After a failure, `close` is not called. */
    int (*open)(struct opened *opened, fuse_req_t request, int flags);
    int (*read)(struct opened *opened, fuse_req_t request, char *into, size_t size, uint64_t offset,
                size_t *got);
    int (*write)(struct opened *opened, fuse_req_t request, struct slice data, uint64_t offset);
    int (*flush)(struct opened *opened, fuse_req_t request);
    void (*close)(struct opened *opened);
};

extern const struct opened_type listing_type, view_file_type, control_type;

struct opened {
    const struct opened_type *type;
    struct fs *fs;
    struct node *node;
    struct handle *handle; /* NULL unless it is a file */
    LIST_ENTRY(opened) link;
};

/* Whether any file is open for writing, not counting `control`. */
bool opened_list_has_writers(struct opened_list *list);

/* Abandons and closes whatever the kernel never released. The session must have stopped. */
void opened_close_all(struct fs *fs);

/* NULL if memory ran out. Until it is added, free it with memory_free. */
struct opened *opened_new(struct fs *fs, const struct opened_type *type, struct node *node);

/* Adds `opened` to the list, and stores it in `info` for the reply to an open. */
void opened_add(struct opened *opened, struct fuse_file_info *info);
struct opened *opened_of(const struct fuse_file_info *info);

/* Undoes an open whose reply the kernel did not take. */
void opened_cancel(struct opened *opened);

/* The handlers, for directories too. */
void serve_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                struct fuse_file_info *info);
void serve_write(fuse_req_t request, fuse_ino_t id, const char *data, size_t size, off_t offset,
                 struct fuse_file_info *info);
void serve_flush(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info);
void serve_fsync(fuse_req_t request, fuse_ino_t id, int data_only, struct fuse_file_info *info);
void serve_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info);

#endif
