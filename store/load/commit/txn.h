/*
 * The write transaction of one batch, from its start to its line in audit.csv. The caller holds the
 * table's batch lock throughout.
 *
 * A transaction starts as a copy of the table's state, which the stages then change. The commit is
 * one kv_update. A batch that is not applied leaves the state as it was, except for the follow and
 * undo cursors, which must advance past a file that fails.
 */
#ifndef LOAD_COMMIT_TXN_H
#define LOAD_COMMIT_TXN_H

#include "load/commit/trial.h"

struct user_name {
    char string[64];
};

/* The login name, else the number. */
struct user_name user_name(uid_t uid);

struct table_txn {
    struct kv
        *kv; /* the update that it runs in; the database, until the commit, for a large batch */
    struct table *table;
    struct version *base;
    struct trial *trial;   /* or NULL */
    struct batch batch;    /* the caller owns its strings */
    struct buffer message; /* the batch's message, at commit */
    uint64_t started;

    /* References that the transaction owns. They start as those of `base`. */
    struct definition *definition;
    struct column_set *columns;
    struct column_set *event_columns;

    struct block_index_edit *edits; /* which own their keys */
    size_t edit_count;
    size_t edit_capacity;

    uint64_t soft_deleted;  /* soft-deleted rows that a snapshot found in the table */
    uint64_t expire_before; /* expire the batches before this; if 0, follow retain_days */
};

void txn_begin(struct table_txn *txn, struct kv *kv, struct table *table, enum batch_kind kind,
               struct slice file, struct slice user);

/* The same within a trial, whose version its commit then replaces. */
void txn_begin_in(struct table_txn *txn, struct trial *trial, enum batch_kind kind,
                  struct slice file, struct slice user);
void txn_release(struct table_txn *txn);

static inline uint64_t txn_number(const struct table_txn *txn)
{
    return txn->batch.meta.number;
}

static inline struct table_state *txn_state(struct table_txn *txn)
{
    return &txn->batch.meta.state;
}

/* Retains `columns`, which must not be shared yet, and sets `first_batch` in its new columns. */
void txn_set_columns(struct table_txn *txn, struct column_set *columns);

/* Adds a clause to the message. */
void txn_note(struct table_txn *txn, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Call it inside the commit. */
int txn_put_checkpoint(struct table_txn *txn, struct slice path,
                       const struct checkpoint_record *applied);

/* Gives the batch a status other than applied, and deletes the blocks that it wrote. */
int txn_roll_back(struct table_txn *txn, enum batch_status status);

/* Extra work inside the commit's kv_update. It may change `batch`, a copy, and the message. */
typedef int txn_fn(void *context, struct table_txn *txn, struct batch *batch);

int txn_commit(struct table_txn *txn, txn_fn *also, void *context);

/* Takes the batch lock and records a failed batch, with this thread's error as its message. */
int txn_record_failure(struct table *table, enum batch_kind kind, const char *file, uid_t uid,
                       txn_fn *also, void *context);

#endif
