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

bool kv_is_update(const struct kv *kv)
{
    return kv->is_update;
}

void kv_add_hook(struct kv *kv, struct kv_hook *hook)
{
    struct kv_env *env = kv->env;

    assert(kv_is_update(kv));
    hook->next = NULL;
    *env->hooks_end = hook;
    env->hooks_end = &hook->next;
}

static void run_hooks(struct kv_env *env, struct kv_hook **from, bool is_durable)
{
    struct kv_hook *hook = *from;

    *from = NULL;
    env->hooks_end = from;
    while (hook) {
        struct kv_hook *next = hook->next;

        hook->on_finish(hook, is_durable);
        hook = next;
    }
}

static int run_in(struct kv_env *env, struct update *update, MDB_txn *txn)
{
    struct kv_hook **own_hooks = env->hooks_end;

    int err = update->run(&(struct kv){env, txn, .is_update = true}, update->context);
    if (err) {
        error_save(&update->error, err);
        run_hooks(env, own_hooks, false);
    }
    return err;
}

/* The update's own failure is saved in `update`. An error returned here fails the whole group. */
static int run_nested(struct kv_env *env, struct update *update, MDB_txn *parent)
{
    MDB_txn *txn;
    int result = mdb_txn_begin(env->mdb, parent, 0, &txn);

    if (result)
        return env_error(env, result);
    if (!run_in(env, update, txn))
        return env_error(env, mdb_txn_commit(txn));
    mdb_txn_abort(txn);
    return 0;
}

static int commit_group(struct kv_env *env, struct update *group)
{
    MDB_txn *txn;
    size_t oldest_observed;

    int err = locks_find_oldest(env->fd, &oldest_observed);
    if (err)
        return err;
    reader_table_keep(&env->readers, oldest_observed);
    err = env_error(env, mdb_txn_begin(env->mdb, NULL, 0, &txn));
    if (err)
        return err;
    if (!group->next)
        err = run_in(env, group, txn);
    else
        for (struct update *update = group; update && !err; update = update->next)
            err = run_nested(env, update, txn);
    if (!err)
        return env_error(env, mdb_txn_commit(txn));
    mdb_txn_abort(txn);
    return err;
}

/* Called, and returns, with the lock held. */
static void lead_group(struct kv_env *env)
{
    struct update *group = env->waiting;

    env->waiting = NULL;
    env->waiting_end = &env->waiting;
    env->is_committing = true;
    pthread_mutex_unlock(&env->lock);

    env->hooks_end = &env->hooks;
    pthread_mutex_lock(&env->commit_lock);
    int err = commit_group(env, group);
    if (!err)
        env_copy_meta(env);
    pthread_mutex_unlock(&env->commit_lock);
    for (struct update *update = group; err && update; update = update->next)
        if (!update->error.code)
            error_save(&update->error, err);
    run_hooks(env, &env->hooks, !err);

    pthread_mutex_lock(&env->lock);
    env->is_committing = false;
    for (struct update *update = group; update; update = update->next) {
        update->is_done = true;
        pthread_cond_signal(&update->wake);
    }
    if (env->waiting)
        pthread_cond_signal(&env->waiting->wake);
}

int kv_update(struct kv *kv, kv_update_fn *run, void *context)
{
    struct kv_env *env = kv->env;

    if (kv_is_update(kv))
        return run(kv, context);
    if (!env->is_writable)
        return error_set(EROFS, "the store is open for reading only");

    struct update update = {.run = run, .context = context};
    lock_check_order(RANK_KV_UPDATE);
    lock_note_held(env, RANK_KV_UPDATE);
    pthread_cond_init(&update.wake, NULL);
    pthread_mutex_lock(&env->lock);
    *env->waiting_end = &update;
    env->waiting_end = &update.next;
    while (!update.is_done) {
        if (env->is_committing)
            pthread_cond_wait(&update.wake, &env->lock);
        else
            lead_group(env);
    }
    pthread_mutex_unlock(&env->lock);
    pthread_cond_destroy(&update.wake);
    lock_note_released(env);
    return update.error.code ? error_restore(&update.error) : 0;
}

static bool exchange_has_reserve(struct kv_env *env, bool has_reserve)
{
    pthread_mutex_lock(&env->lock);
    bool had_reserve = env->has_reserve;
    env->has_reserve = has_reserve;
    pthread_mutex_unlock(&env->lock);
    return had_reserve;
}

int kv_update_with_reserve(struct kv *kv, kv_update_fn *update, void *context)
{
    struct kv_env *env = kv->env;
    int err = kv_update(kv, update, context);

    if ((err != ENOSPC && err != EDQUOT) || kv_is_update(kv))
        return err;
    exchange_has_reserve(env, false);
    unlinkat(env->directory, RESERVE_FILE, 0);
    return kv_update(kv, update, context);
}

void kv_refill_reserve(struct kv *kv)
{
    struct kv_env *env = kv->env;
    int fd = -1;

    if (!env->is_writable || exchange_has_reserve(env, true))
        return;

    struct disk_owner owner = disk_owner_of(env->directory, KV_FILE);
    bool is_filled = disk_room(env->directory, 0) > (uint64_t)2 * RESERVE_SIZE &&
                     disk_create(env->directory, RESERVE_FILE, O_WRONLY, owner, &fd) == 0 &&
                     posix_fallocate(fd, 0, RESERVE_SIZE) == 0;
    disk_close(&fd);
    if (!is_filled)
        exchange_has_reserve(env, false);
}
