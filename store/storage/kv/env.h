/* The private state and helpers shared by the files that implement kv.h. */
#ifndef STORAGE_KV_ENV_H
#define STORAGE_KV_ENV_H

#include <lmdb.h>
#include <pthread.h>

#include "storage/kv/checksum.h"
#include "storage/kv/kv.h"
#include "storage/kv/pages.h"
#include "storage/kv/prefetch.h"
#include "storage/kv/reader_table.h"

struct kv {
    struct kv_env *env;
    MDB_txn *txn; /* NULL if each read takes a snapshot of its own */
    bool is_update;
};

struct kv_env {
    struct kv db; /* the handle that kv_open gives */
    MDB_env *mdb;
    MDB_dbi dbi;
    int directory;
    int fd; /* of data.mdb, for its locks */
    struct kv_format format;
    bool is_writable;
    bool reads_ahead; /* prefetch.h does the read-ahead, and the kernel's is off */
    struct prefetch prefetch;

    pthread_mutex_t lock;
    struct update *waiting;
    struct update **waiting_end;
    bool is_committing;
    bool has_reserve;

    /* Used only by the thread that is committing. */
    struct kv_hook *hooks;
    struct kv_hook **hooks_end;
    struct reader_table readers;
};

/* Turns LMDB's result into an errno value and a message. */
int env_error(struct kv_env *env, int result);

static inline MDB_val env_value(struct slice text)
{
    return (MDB_val){text.size, (void *)text.data};
}

static inline struct slice env_slice(MDB_val value)
{
    return (struct slice){value.mv_data, value.mv_size};
}

/* Feeds read-ahead. It is harmless if the value is an update's own, and so outside the map. */
static inline void env_note_read(struct kv_env *env, MDB_val value)
{
    if (env->reads_ahead)
        prefetch_note(&env->prefetch, env_slice(value));
}

static inline bool env_has_prefix(MDB_val key, const struct kv_key *kv_key, size_t prefix)
{
    return key.mv_size >= prefix && memcmp(key.mv_data, kv_key->data, prefix) == 0;
}

#endif
