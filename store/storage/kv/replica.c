#include "storage/kv/replica.h"

#include "storage/kv/env.h"

enum {
    UPDATE_SIZE = 16 << 20 /* an update's pages are on the heap until it commits */
};

struct replication {
    MDB_cursor *from;
    MDB_val key; /* of the next record to copy; its size is 0 after the last */
    MDB_val value;
    struct kv_key done; /* the replica is right up to this key */
    uint64_t limit;
    uint64_t written;
    bool is_finished;
    struct progress *progress;
};

static int advance(struct replication *replication)
{
    const int result =
        mdb_cursor_get(replication->from, &replication->key, &replication->value, MDB_NEXT);

    if (result)
        replication->key.mv_size = 0;
    return result == MDB_NOTFOUND ? 0 : result;
}

/* Finds the replica's first record after `done`. Its key's size is 0 if there is none. */
static int seek_after(MDB_cursor *cursor, const struct kv_key *done, MDB_val *key, MDB_val *value)
{
    *key = env_value(kv_key_slice(done));

    int result = mdb_cursor_get(cursor, key, value, done->size ? MDB_SET_RANGE : MDB_FIRST);
    if (!result && slice_equal(env_slice(*key), kv_key_slice(done)))
        result = mdb_cursor_get(cursor, key, value, MDB_NEXT);
    if (result)
        key->mv_size = 0;
    return result == MDB_NOTFOUND ? 0 : result;
}

static int take_step(struct replication *replication, MDB_cursor *to)
{
    const struct slice wanted = env_slice(replication->key);
    MDB_val key;
    MDB_val value = {0};

    int result = seek_after(to, &replication->done, &key, &value);
    replication->is_finished = !wanted.size && !key.mv_size;
    if (result || replication->is_finished)
        return result;
    if (key.mv_size && (!wanted.size || slice_compare(env_slice(key), wanted) < 0))
        return mdb_cursor_del(to, 0);

    if (!slice_equal(env_slice(key), wanted) ||
        !slice_equal(env_slice(value), env_slice(replication->value))) {
        replication->written += wanted.size + replication->value.mv_size;
        result = mdb_cursor_put(to, &replication->key, &replication->value, 0);
    }
    replication->done.size = 0;
    kv_key_add_bytes(&replication->done, wanted);
    progress_add(replication->progress, !kv_key_is_mirror(wanted));
    return result ? result : advance(replication);
}

static int update_some(struct kv *kv, void *context)
{
    struct replication *replication = context;
    const uint64_t start = replication->written;
    MDB_cursor *to = NULL;

    int result = mdb_cursor_open(kv->txn, kv->env->dbi, &to);
    while (!result && !replication->is_finished &&
           replication->written - start < replication->limit)
        result = take_step(replication, to);
    if (to)
        mdb_cursor_close(to);
    return env_error(kv->env, result);
}

int replica_update(struct kv *to, struct kv *from, bool is_atomic, struct progress *progress,
                   uint64_t *bytes)
{
    struct replication replication = {.limit = is_atomic ? UINT64_MAX : UPDATE_SIZE,
                                      .progress = progress};

    int err = env_error(from->env, mdb_cursor_open(from->txn, from->env->dbi, &replication.from));
    if (err)
        return err;
    err = env_error(from->env, advance(&replication));
    while (!err && !replication.is_finished)
        err = kv_update(to, update_some, &replication);
    mdb_cursor_close(replication.from);
    *bytes += replication.written;
    return err;
}
