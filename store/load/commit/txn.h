/*
 * A batch from its start to its line in audit.csv. Whoever makes one has passed the table's batch
 * lock.
 *
 * A transaction starts as a copy of the table's state, which the stages then change. Publishing
 * is one update. Unless the status is applied, it keeps the state as it was, but for the progress
 * of a follower or an undo, which must get past a file that fails.
 */
#ifndef LOAD_COMMIT_TXN_H
#define LOAD_COMMIT_TXN_H

#include "storage/table/version.h"

struct user_name {
    char string[64];
};

/* The login name, else the number. */
struct user_name user_name(uid_t uid);

struct table_txn {
    struct table *table;
    struct version *base;
    struct batch batch;    /* its texts belong to the maker */
    struct buffer message; /* becomes the batch's */
    uint64_t started;

    /* The batch's own references, at first to the base's. */
    struct definition *definition;
    struct column_set *columns;
    struct column_set *event_columns;

    struct block_index_edit *edits; /* which own their keys */
    size_t edit_count;
    size_t edit_capacity;

    uint64_t soft_deleted;  /* how many such rows a snapshot found in the table */
    uint64_t expire_before; /* 0: only as retain_days says */
};

void txn_begin(struct table_txn *txn, struct table *table, enum batch_kind kind, struct slice file,
               struct slice user);
void txn_release(struct table_txn *txn);

static inline uint64_t txn_number(const struct table_txn *txn)
{
    return txn->batch.meta.number;
}

static inline struct table_state *txn_state(struct table_txn *txn)
{
    return &txn->batch.meta.state;
}

/* Takes a reference to a column set of the maker's own, and numbers its new columns. */
void txn_set_columns(struct table_txn *txn, struct column_set *columns);

/* Adds a clause to the message. */
void txn_note(struct table_txn *txn, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Makes it a batch that is not applied after all, and deletes the blocks that it wrote. */
int txn_roll_back(struct table_txn *txn, enum batch_status status);

/* What else the publishing update does. It may change the batch, which is a copy, and the message.
 */
typedef int txn_fn(void *context, struct table_txn *txn, struct batch *batch);

int txn_commit(struct table_txn *txn, txn_fn *also, void *context);

/* Passes the batch lock to record a failed batch, with the calling thread's error as its message.
 */
int txn_record_failure(struct table *table, enum batch_kind kind, const char *file, uid_t uid,
                       txn_fn *also, void *context);

#endif
