/* What a delivery is asked to do, and what came of it. */
#ifndef LOAD_REQUEST_H
#define LOAD_REQUEST_H

#include "load/bind/original.h"
#include "load/commit/txn.h"
#include "load/read/speculation.h"
#include "storage/blob/source.h"
#include "storage/table/role.h"
#include "storage/table/written_file.h"

enum load_origin {
    ORIGIN_WRITE,  /* `write_buffer` is the whole of `file` */
    ORIGIN_APPEND, /* `write_buffer` is to be added to `file`, which may be empty or gone */
    ORIGIN_RENAME, /* `file` is to move to `path`; if it is a directory, `range` is its archive */
    ORIGIN_REPLAY, /* `range` has been applied before, here or by the table's leader */
};

/* docs/design.md has the diagram. The last three are final. */
enum delivery_state {
    DELIVERY_NEW,
    DELIVERY_LOADING,      /* its bytes are read as they came */
    DELIVERY_QUARANTINING, /* an append or replay that cannot be applied is read again, as a file
                              for review/ */
    DELIVERY_SAVING, /* after an error that is not the file's, its bytes go to review/ unread */

    DELIVERY_RECORDED,    /* it has a batch, and the store owns its write buffers */
    DELIVERY_NEEDS_WHOLE, /* an append that must be delivered with the rest of its file; nothing has
                             changed */
    DELIVERY_ABANDONED,   /* it has no batch, and the caller still owns its write buffers */
};

/* The files of a directory that its archive has. */
struct directory_parts {
    struct number_list files; /* for each: its inode's id, source and size */
    uint64_t fingerprint;     /* of all the directory's data files */
};

/* Start one as {0}, and set what applies. */
struct delivery {
    struct table *table;
    enum load_origin origin;
    struct user_name user;
    const char *path; /* like "staging/a.csv"; under review/, it is only proposed */
    struct written_file file;
    struct write_buffer *write_buffer;
    struct speculation *speculation;
    const struct directory_parts *parts;
    /* If set, runs before the batch lock is taken. Its error fails the delivery. */
    int (*catch_up)(struct table *table);

    bool has_batch_lock; /* the caller holds it exclusively */

    const char *tainted; /* why it is to be held, if it is */
    int write_error;     /* if that is because a write failed */
    bool exit_is_hidden; /* its writer exited with it open, and the exit status cannot be seen */
    bool replaces_fix;   /* see role_replaces_fix */
    bool is_stream;      /* a part of what a descriptor that stays open has written */
    bool keeps_file_unless_applied; /* unless it is applied, `file` stays as it was, and review/
                                       gets a copy */
    bool replaces_nothing;          /* if `path` is taken, the name gets the batch's number */
    /* An append that was copied into `write_buffer`. Its recovery record is deleted too. */
    struct write_buffer *absorbed;

    /* For a replay; and the dialect, for an append that a crash left. */
    struct input_range range;
    struct reading reading; /* the leader's, for AS READ */
    struct slice checkpoint_path;
    const struct original *original;           /* set by an undo, which also passes the guards */
    const struct follow_cursor *follow_cursor; /* how far this takes a follower */
    const struct undo_cursor *undo_cursor;     /* or an undo */
    struct trial *trial;                       /* for delivery_try */

    /* Results. */
    enum delivery_state state;
    bool file_is_stored;
    const char *why_whole_is_held; /* with DELIVERY_NEEDS_WHOLE, if that must not be applied */
};

/* A fix stays one wherever it is moved, until another file is written over it in staging/. */
static inline bool delivery_is_fix(const struct delivery *delivery)
{
    const struct inode_meta *file = &delivery->file.inode.meta;
    const enum area area = path_area(slice_of(delivery->path));
    const bool keeps_bytes = file->size && (delivery->origin != ORIGIN_WRITE || delivery->absorbed);

    if (delivery->origin == ORIGIN_REPLAY)
        return delivery->range.is_fix;
    return area == AREA_FIXES || (file->is_fix && (area == AREA_REVIEW || keeps_bytes));
}

/* The bytes that are delivered. */
static inline struct content delivery_content(const struct delivery *delivery)
{
    const struct inode_meta *file = &delivery->file.inode.meta;

    if (delivery->write_buffer)
        return content_of_write_buffer(delivery->write_buffer);
    if (delivery->origin == ORIGIN_RENAME && !delivery->parts)
        return (struct content){.source = file->source, .to = file->size};
    return input_range_content(&delivery->range);
}

#endif
