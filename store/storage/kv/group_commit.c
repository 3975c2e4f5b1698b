/*
 * Group commit. A thread with a job joins the queue. The first in the queue runs all the jobs that
 * are waiting, each in a nested transaction, and commits them together: one pair of syncs for all.
 *
 * Even a deletion needs fresh pages, so a full disk would stay full. The file "reserve" holds some
 * space, which is given up for a job that makes room.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/lock.h"
#include "storage/kv/env.h"
#include "storage/kv/file_locks.h"

#define RESERVE_FILE "reserve"

enum {
    RESERVE_SIZE = 1 << 20
};

struct job {
    db_job_fn *run;
    void *context;
    struct job *next;
    pthread_cond_t wake;
    bool is_done;
    struct error error;
};

static _Thread_local MDB_txn *job_transaction;

MDB_txn *env_job_transaction(void)
{
    return job_transaction;
}

bool db_is_in_job(void)
{
    return job_transaction != NULL;
}

void db_add_hook(struct db *db, struct db_hook *hook)
{
    assert(db_is_in_job());
    hook->next = NULL;
    *db->hooks_end = hook;
    db->hooks_end = &hook->next;
}

static void settle_hooks(struct db *db, struct db_hook **from, bool is_durable)
{
    struct db_hook *hook = *from;

    *from = NULL;
    db->hooks_end = from;
    while (hook) {
        struct db_hook *next = hook->next;

        hook->settle(hook, is_durable);
        hook = next;
    }
}

static int run_in(struct db *db, struct job *job, MDB_txn *txn)
{
    struct db_hook **own_hooks = db->hooks_end;

    job_transaction = txn;
    int err = job->run(job->context);
    job_transaction = NULL;
    if (err) {
        error_save(&job->error, err);
        settle_hooks(db, own_hooks, false);
    }
    return err;
}

/* A job's own failure is kept in the job. What comes back spoils the whole group. */
static int run_nested(struct db *db, struct job *job, MDB_txn *parent)
{
    MDB_txn *txn;
    int result = mdb_txn_begin(db->env, parent, 0, &txn);

    if (result)
        return env_error(db, result);
    if (!run_in(db, job, txn))
        return env_error(db, mdb_txn_commit(txn));
    mdb_txn_abort(txn);
    return 0;
}

static int commit_group(struct db *db, struct job *group)
{
    MDB_txn *txn;
    size_t oldest_observed;

    int err = locks_find_oldest(db->fd, &oldest_observed);
    if (err)
        return err;
    reader_table_keep(&db->readers, oldest_observed);
    err = env_error(db, mdb_txn_begin(db->env, NULL, 0, &txn));
    if (err)
        return err;
    if (!group->next)
        err = run_in(db, group, txn);
    else
        for (struct job *job = group; job && !err; job = job->next)
            err = run_nested(db, job, txn);
    if (!err)
        return env_error(db, mdb_txn_commit(txn));
    mdb_txn_abort(txn);
    return err;
}

/* Called, and returns, with the lock held. */
static void lead_group(struct db *db)
{
    struct job *group = db->waiting;

    db->waiting = NULL;
    db->waiting_end = &db->waiting;
    db->is_committing = true;
    pthread_mutex_unlock(&db->lock);

    db->hooks_end = &db->hooks;
    int err = commit_group(db, group);
    for (struct job *job = group; err && job; job = job->next)
        if (!job->error.code)
            error_save(&job->error, err);
    settle_hooks(db, &db->hooks, !err);

    pthread_mutex_lock(&db->lock);
    db->is_committing = false;
    for (struct job *job = group; job; job = job->next) {
        job->is_done = true;
        pthread_cond_signal(&job->wake);
    }
    if (db->waiting)
        pthread_cond_signal(&db->waiting->wake);
}

int db_write(struct db *db, db_job_fn *run, void *context)
{
    if (db_is_in_job())
        return run(context);
    if (!db->is_writable)
        return error_set(EROFS, "the store is open for reading only");

    struct job job = {.run = run, .context = context};
    lock_check_order(RANK_JOB);
    lock_note_held(db, RANK_JOB);
    pthread_cond_init(&job.wake, NULL);
    pthread_mutex_lock(&db->lock);
    *db->waiting_end = &job;
    db->waiting_end = &job.next;
    while (!job.is_done) {
        if (db->is_committing)
            pthread_cond_wait(&job.wake, &db->lock);
        else
            lead_group(db);
    }
    pthread_mutex_unlock(&db->lock);
    pthread_cond_destroy(&job.wake);
    lock_note_released(db);
    return job.error.code ? error_restore(&job.error) : 0;
}

static bool exchange_has_reserve(struct db *db, bool has_reserve)
{
    pthread_mutex_lock(&db->lock);
    bool had_reserve = db->has_reserve;
    db->has_reserve = has_reserve;
    pthread_mutex_unlock(&db->lock);
    return had_reserve;
}

int db_write_urgently(struct db *db, db_job_fn *job, void *context)
{
    int err = db_write(db, job, context);

    if ((err != ENOSPC && err != EDQUOT) || db_is_in_job())
        return err;
    exchange_has_reserve(db, false);
    unlinkat(db->directory, RESERVE_FILE, 0);
    return db_write(db, job, context);
}

void db_refill_reserve(struct db *db)
{
    int fd = -1;

    if (!db->is_writable || exchange_has_reserve(db, true))
        return;

    struct disk_owner owner = disk_owner_of(db->directory, DB_FILE);
    bool is_filled = disk_room(db->directory, 0) > (uint64_t)2 * RESERVE_SIZE &&
                     disk_create(db->directory, RESERVE_FILE, O_WRONLY, owner, &fd) == 0 &&
                     posix_fallocate(fd, 0, RESERVE_SIZE) == 0;
    disk_close(&fd);
    if (!is_filled)
        exchange_has_reserve(db, false);
}
