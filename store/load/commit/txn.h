/*
 * A batch from its start to its line in audit.csv. Whoever makes one has passed the table's gate.
 *
 * A pending batch starts as a copy of the table's state, which the stages then change. Publishing
 * is one job. Unless the status is applied, it keeps the state as it was, but for the progress of
 * a follower or an undo, which must get past a file that fails.
 */
#ifndef LOAD_COMMIT_TXN_H
#define LOAD_COMMIT_TXN_H

#include "storage/table/version.h"

struct user_name {
    char string[64];
};

/* The login name, else the number. */
struct user_name user_name(uid_t uid);

struct pending {
    struct table *table;
    struct version *base;
    struct batch batch;    /* its texts belong to the maker */
    struct buffer message; /* becomes the batch's */
    uint64_t started;

    /* The batch's own references, at first to the base's. */
    struct definition *definition;
    struct layout *layout;
    struct layout *event_layout;

    struct tree_edit *edits; /* which own their keys */
    size_t edit_count;
    size_t edit_capacity;

    uint64_t soft_deleted;  /* how many such rows a snapshot found in the table */
    uint64_t expire_before; /* 0: only as retain_days says */
};

void pending_begin(struct pending *pending, struct table *table, enum batch_kind kind,
                   struct text file, struct text user);
void pending_release(struct pending *pending);

static inline uint64_t pending_number(const struct pending *pending)
{
    return pending->batch.facts.number;
}

static inline struct table_state *pending_state(struct pending *pending)
{
    return &pending->batch.facts.state;
}

/* Takes a reference to a layout of the maker's own, and numbers its new columns. */
void pending_set_layout(struct pending *pending, struct layout *layout);

/* Adds a clause to the message. */
void pending_say(struct pending *pending, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Makes it a batch that is not applied after all, and deletes the blocks that it wrote. */
int pending_withdraw(struct pending *pending, enum batch_status status);

/* What else the publishing job does. It may change the batch, which is a copy, and the message. */
typedef int pending_fn(void *context, struct pending *pending, struct batch *batch);

int pending_publish(struct pending *pending, pending_fn *also, void *context);

/* Passes the gate to record a failed batch, with the calling thread's error as its message. */
int audit_failure(struct table *table, enum batch_kind kind, const char *file, uid_t uid,
                  pending_fn *also, void *context);

#endif
