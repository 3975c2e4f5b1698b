/*
 * A delivery: read, clean, dedupe, classify, apply, audit. The rows, the file's place and its line
 * in audit.csv are published in one job, so there is no moment at which only some of them are so.
 */
#ifndef LOAD_DELIVERY_H
#define LOAD_DELIVERY_H

#include "load/bind/original.h"
#include "load/commit/txn.h"
#include "load/read/speculation.h"
#include "storage/blob/source.h"
#include "storage/table/inode.h"

enum arrival {
    ARRIVAL_WRITE,  /* `draft` is the whole of `file` */
    ARRIVAL_APPEND, /* `draft` is to be added to `file`, which may be empty or gone */
    ARRIVAL_RENAME, /* `file` is to move to `path` */
    ARRIVAL_REPLAY, /* `cargo` has been applied before, here or by the table's leader */
};

/* A file as its writer knows it. */
struct written_file {
    struct node node;
    bool is_stored;   /* else its node is to be made */
    unsigned changes; /* CHANGE_ bits: which of the node's attributes are newer than those stored */
};

/* The file's node as it now is, with the writer's changes. ENOENT if it has gone. */
int written_file_refresh(struct table *table, const struct written_file *file, struct node *node);

enum {
    /* For an append: the file's earlier bytes are not applied, or the table takes whole files. */
    DELIVERY_NEEDS_WHOLE = -2,
};

/* Start one as {0}, and set what applies. */
struct delivery {
    struct table *table;
    enum arrival arrival;
    struct user_name user;
    const char *path; /* like "staging/a.csv"; under review/, it is only proposed */
    struct written_file file;
    struct draft *draft;
    struct ahead *ahead;

    const char *spoiled; /* why it is to be held, if it is */
    int write_error;     /* if that is because a write failed */
    bool exit_is_hidden; /* its writer exited with it open, and the exit status cannot be seen */
    bool is_command;     /* an approval through `control`, whose caller has the gate */
    bool is_stream;      /* a part of what a descriptor that stays open has written */
    bool spares_file;    /* unless it is applied, `file` stays as it was, and review/ gets a copy */
    struct draft *absorbed; /* an append that `draft` includes, whose record is to go with it */

    /* For a replay; and the dialect, for an append that a crash left. */
    struct cargo cargo;
    struct text origin;
    const struct original *original;   /* set by an undo, which also passes the guards */
    const struct following *following; /* how far this takes a follower */
    const struct undoing *undoing;     /* or an undo */

    /* Results. */
    bool is_recorded; /* there is a batch, and any drafts are the store's: see draft_hand_over */
    bool file_is_stored;
};

/*
 * Returns 0 if it was applied or proposed, EBADMSG if held or failed, and EAGAIN if it was an
 * approval whose plan had changed. After any other error a draft is in review/, if that could be
 * done.
 */
int deliver(struct delivery *delivery);

/* The part of a path after "staging/" or "review/". */
struct text path_below_top(struct text path);

#endif
