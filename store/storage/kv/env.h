/* What the parts of kv.h's implementation share. Nothing else includes lmdb.h. */
#ifndef STORAGE_KV_ENV_H
#define STORAGE_KV_ENV_H

#include <lmdb.h>
#include <pthread.h>

#include "storage/kv/kv.h"
#include "storage/kv/prefetch.h"
#include "storage/kv/reader_table.h"

#define MAP_SIZE_MAX ((size_t)1 << (sizeof(size_t) > 4 ? 42 : 30))

enum {
    CHECKSUM_SIZE = 8
};

struct db {
    MDB_env *env;
    MDB_dbi dbi;
    MDB_txn *frozen;
    int directory;
    int fd; /* of data.mdb, for its locks */
    enum db_format format;
    bool is_writable;
    bool reads_ahead; /* by itself, in place of the kernel */
    struct readahead readahead;

    pthread_mutex_t lock;
    struct job *waiting;
    struct job **waiting_end;
    bool is_committing;
    bool has_reserve;

    /* The committing thread's own. */
    struct db_hook *hooks;
    struct db_hook **hooks_end;
    struct reader_table readers;
};

/* The transaction of the job that this thread is running, or NULL. */
MDB_txn *env_job_transaction(void);

/* Turns LMDB's result into an errno value and a message. */
int env_error(struct db *db, int result);

uint64_t env_checksum(struct text address, struct text record);

/* Whether a stored value was made for this address, be its record sound or not. */
bool env_is_address_of(struct text address, struct text value);

static inline MDB_val env_value(struct text text)
{
    return (MDB_val){text.size, (void *)text.data};
}

static inline struct text env_text(MDB_val value)
{
    return (struct text){value.mv_data, value.mv_size};
}

/*
 * Says that a stored value is about to be read. A job may have one that is not in the map, to no
 * harm.
 */
static inline void env_note_read(struct db *db, MDB_val value)
{
    if (db->reads_ahead)
        readahead_note(&db->readahead, env_text(value));
}

static inline bool env_has_prefix(MDB_val key, const struct address *address, size_t prefix)
{
    return key.mv_size >= prefix && memcmp(key.mv_data, address->data, prefix) == 0;
}

#endif
