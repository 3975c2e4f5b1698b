/*
 * A delivery: read, clean, dedupe, classify, apply, audit. The rows, the file's place and its line
 * in audit.csv are published in one update, so there is no moment at which only some of them are
 * so.
 */
#ifndef LOAD_DELIVERY_H
#define LOAD_DELIVERY_H

#include "load/bind/original.h"
#include "load/commit/txn.h"
#include "load/read/speculation.h"
#include "storage/blob/source.h"
#include "storage/table/inode.h"

enum load_origin {
    ORIGIN_WRITE,  /* `write_buffer` is the whole of `file` */
    ORIGIN_APPEND, /* `write_buffer` is to be added to `file`, which may be empty or gone */
    ORIGIN_RENAME, /* `file` is to move to `path` */
    ORIGIN_REPLAY, /* `range` has been applied before, here or by the table's leader */
};

/* A file as its writer knows it. */
struct written_file {
    struct inode inode;
    bool is_stored; /* else its inode is to be made */
    unsigned
        changes; /* CHANGE_ bits: which of the inode's attributes are newer than those stored */
};

/* The file's inode as it now is, with the writer's changes. ENOENT if it has gone. */
int written_file_refresh(struct table *table, const struct written_file *file, struct inode *inode);

enum {
    /* For an append: the file's earlier bytes are not applied, or the table takes whole files. */
    DELIVERY_NEEDS_WHOLE = -2,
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

    const char *tainted; /* why it is to be held, if it is */
    int write_error;     /* if that is because a write failed */
    bool exit_is_hidden; /* its writer exited with it open, and the exit status cannot be seen */
    bool is_command;     /* an approval through `control`, whose caller has the batch lock */
    bool is_stream;      /* a part of what a descriptor that stays open has written */
    bool spares_file;    /* unless it is applied, `file` stays as it was, and review/ gets a copy */
    struct write_buffer
        *absorbed; /* an append that `write_buffer` includes, whose record is to go with it */

    /* For a replay; and the dialect, for an append that a crash left. */
    struct input_range range;
    struct slice checkpoint_path;
    const struct original *original;           /* set by an undo, which also passes the guards */
    const struct follow_cursor *follow_cursor; /* how far this takes a follower */
    const struct undo_cursor *undo_cursor;     /* or an undo */

    /* Results. */
    bool is_recorded; /* there is a batch, and any write buffers are the store's: see
                         write_buffer_detach */
    bool file_is_stored;
};

/*
 * Returns 0 if it was applied or proposed, EBADMSG if held or failed, and EAGAIN if it was an
 * approval whose plan had changed. After any other error a write buffer is in review/, if that
 * could be done.
 */
int delivery_run(struct delivery *delivery);

/* The part of a path after "staging/" or "review/". */
struct slice path_below_top(struct slice path);

#endif
