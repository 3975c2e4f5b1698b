/* The private state and helpers shared by the files that implement kv.h. */
#ifndef STORAGE_KV_ENV_H
#define STORAGE_KV_ENV_H

#include <lmdb.h>
#include <pthread.h>
#include <stdatomic.h>

#include "storage/kv/checksum.h"
#include "storage/kv/kv.h"
#include "storage/kv/pages.h"
#include "storage/kv/prefetch.h"
#include "storage/kv/reader_table.h"
#include "storage/kv/segment_files.h"
#include "storage/kv/segment_record.h"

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
    int fd;           /* of data.mdb, for its locks */
    int meta_copy_fd; /* or -1 */
    size_t page_size;
    struct kv_format format;
    bool is_writable;
    bool reads_ahead; /* prefetch.h does the read-ahead, and the kernel's is off */
    struct prefetch prefetch;
    struct segment_files segments;
    _Atomic uint64_t next_segment;

    /* The reads that are running, counted by the parity of the epoch in which each began. */
    atomic_uint epoch;
    atomic_size_t reads[2];
    pthread_mutex_t epoch_lock;

    pthread_mutex_t lock;
    struct update *waiting;
    struct update **waiting_end;
    bool is_committing;
    bool has_reserve;

    /* Held by the thread that is committing, or trimming. */
    pthread_mutex_t commit_lock;
    size_t trimmed; /* the pages that were freed up to this transaction are holes */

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

void env_copy_meta(struct kv_env *env);

/* Brackets a read that is not part of an update. Reads may nest. */
unsigned env_start_reading(struct kv_env *env);
void env_stop_reading(struct kv_env *env, unsigned epoch);

/* Returns once every read that began before the call has ended. */
void env_wait_for_readers(struct kv_env *env);

/* Gives a pointer to segment 0 if the key has no record, or has it in LMDB. */
int env_find_pointer(struct kv *kv, struct slice kv_key, struct pointer *pointer);
int env_visit_pointers(struct kv *kv, int (*visit)(void *context, struct pointer pointer),
                       void *context);

/* Inside an update: puts a value that already has its checksum. */
int env_put(struct kv *kv, struct slice kv_key, struct slice value);

/* Inside an update: see the invariants in segment.h. */
int env_put_segment(struct kv *kv, uint64_t id, const struct segment_record *record);

#endif
