/*
 * Group commit. A thread with an update joins a queue. One thread leads: it runs all the waiting
 * updates, each in a nested transaction, and commits them together with one pair of syncs.
 *
 * Even a deletion needs fresh pages, so a full disk would stay full. The file "reserve" holds some
 * space, which is given up for an update that frees space.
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

struct update {
    kv_update_fn *run;
    void *context;
    struct update *next;
    pthread_cond_t wake;
    bool is_done;
    struct error error;
};

static _Thread_local MDB_txn *update_transaction;

MDB_txn *env_update_transaction(void)
{
    return update_transaction;
}

bool kv_is_in_update(void)
{
    return update_transaction != NULL;
}

void kv_add_hook(struct kv *kv, struct kv_hook *hook)
{
    assert(kv_is_in_update());
    hook->next = NULL;
    *kv->hooks_end = hook;
    kv->hooks_end = &hook->next;
}

static void run_hooks(struct kv *kv, struct kv_hook **from, bool is_durable)
{
    struct kv_hook *hook = *from;

    *from = NULL;
    kv->hooks_end = from;
    while (hook) {
        struct kv_hook *next = hook->next;

        hook->settle(hook, is_durable);
        hook = next;
    }
}

static int run_in(struct kv *kv, struct update *update, MDB_txn *txn)
{
    struct kv_hook **own_hooks = kv->hooks_end;

    update_transaction = txn;
    int err = update->run(update->context);
    update_transaction = NULL;
    if (err) {
        error_save(&update->error, err);
        run_hooks(kv, own_hooks, false);
    }
    return err;
}

/* The update's own failure is saved in `update`. An error returned here fails the whole group. */
static int run_nested(struct kv *kv, struct update *update, MDB_txn *parent)
{
    MDB_txn *txn;
    int result = mdb_txn_begin(kv->env, parent, 0, &txn);

    if (result)
        return env_error(kv, result);
    if (!run_in(kv, update, txn))
        return env_error(kv, mdb_txn_commit(txn));
    mdb_txn_abort(txn);
    return 0;
}

static int commit_group(struct kv *kv, struct update *group)
{
    MDB_txn *txn;
    size_t oldest_observed;

    int err = locks_find_oldest(kv->fd, &oldest_observed);
    if (err)
        return err;
    reader_table_keep(&kv->readers, oldest_observed);
    err = env_error(kv, mdb_txn_begin(kv->env, NULL, 0, &txn));
    if (err)
        return err;
    if (!group->next)
        err = run_in(kv, group, txn);
    else
        for (struct update *update = group; update && !err; update = update->next)
            err = run_nested(kv, update, txn);
    if (!err)
        return env_error(kv, mdb_txn_commit(txn));
    mdb_txn_abort(txn);
    return err;
}

/* Called, and returns, with the lock held. */
static void lead_group(struct kv *kv)
{
    struct update *group = kv->waiting;

    kv->waiting = NULL;
    kv->waiting_end = &kv->waiting;
    kv->is_committing = true;
    pthread_mutex_unlock(&kv->lock);

    kv->hooks_end = &kv->hooks;
    int err = commit_group(kv, group);
    for (struct update *update = group; err && update; update = update->next)
        if (!update->error.code)
            error_save(&update->error, err);
    run_hooks(kv, &kv->hooks, !err);

    pthread_mutex_lock(&kv->lock);
    kv->is_committing = false;
    for (struct update *update = group; update; update = update->next) {
        update->is_done = true;
        pthread_cond_signal(&update->wake);
    }
    if (kv->waiting)
        pthread_cond_signal(&kv->waiting->wake);
}

int kv_update(struct kv *kv, kv_update_fn *run, void *context)
{
    if (kv_is_in_update())
        return run(context);
    if (!kv->is_writable)
        return error_set(EROFS, "the store is open for reading only");

    struct update update = {.run = run, .context = context};
    lock_check_order(RANK_KV_UPDATE);
    lock_note_held(kv, RANK_KV_UPDATE);
    pthread_cond_init(&update.wake, NULL);
    pthread_mutex_lock(&kv->lock);
    *kv->waiting_end = &update;
    kv->waiting_end = &update.next;
    while (!update.is_done) {
        if (kv->is_committing)
            pthread_cond_wait(&update.wake, &kv->lock);
        else
            lead_group(kv);
    }
    pthread_mutex_unlock(&kv->lock);
    pthread_cond_destroy(&update.wake);
    lock_note_released(kv);
    return update.error.code ? error_restore(&update.error) : 0;
}

static bool exchange_has_reserve(struct kv *kv, bool has_reserve)
{
    pthread_mutex_lock(&kv->lock);
    bool had_reserve = kv->has_reserve;
    kv->has_reserve = has_reserve;
    pthread_mutex_unlock(&kv->lock);
    return had_reserve;
}

int kv_update_with_reserve(struct kv *kv, kv_update_fn *update, void *context)
{
    int err = kv_update(kv, update, context);

    if ((err != ENOSPC && err != EDQUOT) || kv_is_in_update())
        return err;
    exchange_has_reserve(kv, false);
    unlinkat(kv->directory, RESERVE_FILE, 0);
    return kv_update(kv, update, context);
}

void kv_refill_reserve(struct kv *kv)
{
    int fd = -1;

    if (!kv->is_writable || exchange_has_reserve(kv, true))
        return;

    struct disk_owner owner = disk_owner_of(kv->directory, KV_FILE);
    bool is_filled = disk_room(kv->directory, 0) > (uint64_t)2 * RESERVE_SIZE &&
                     disk_create(kv->directory, RESERVE_FILE, O_WRONLY, owner, &fd) == 0 &&
                     posix_fallocate(fd, 0, RESERVE_SIZE) == 0;
    disk_close(&fd);
    if (!is_filled)
        exchange_has_reserve(kv, false);
}
