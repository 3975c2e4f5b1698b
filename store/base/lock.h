/*
 * Locking in one fixed order, which rules out deadlock.
 *
 * A thread may wait for a lock only if the lock's rank is above that of every lock that it holds.
 * So it never holds two of one rank, such as the write locks of two files, nor one lock twice, even
 * to read. Each thread records what it holds, and a wait that is out of order aborts the process,
 * whether or not it would have blocked this time. NDEBUG turns the record and the checks off.
 *
 * The locks are plain pthread objects, and are used with conditions as usual. On Linux a zeroed
 * mutex or condition is ready for use and owns nothing, so it needs no init or destroy call.
 */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <pthread.h>
#include <stdbool.h>

/* In the order in which they are taken. */
enum lock_rank {
    /* These may be held for as long as a load takes. */
    RANK_BARRIER,       /* the wait for earlier deliveries: see fs/barrier.h */
    RANK_CONTROL,       /* the lock of an open `control` file */
    RANK_HANDLE_COMMIT, /* a handle's commit_lock */
    RANK_HANDLE,        /* a handle's lock */
    RANK_WRITE_LOCK,    /* an open file's write_lock */
    RANK_BATCH_LOCK,    /* a table's batch_lock */
    RANK_VIEW,          /* an open view's lock */
    RANK_PARTITIONS,    /* a table's partition_lock */

    /* These may be held for as long as a commit takes. */
    RANK_CATALOG,   /* the store's catalog_lock */
    RANK_GC,        /* the store's gc_lock */
    RANK_KV_UPDATE, /* from the call of kv_update to its return */

    /* These are held for a moment. */
    RANK_OPENED_LIST,
    RANK_WRITERS,
    RANK_WAITER_LIST,
    RANK_BARRIER_LIST,
    RANK_SESSION,
    RANK_NODES,
    RANK_FILES, /* a table's files->lock */
    RANK_BLOB_STORE,
    RANK_STORE,    /* the store's lock */
    RANK_VERSIONS, /* a table's lock */
};

void mutex_lock(pthread_mutex_t *mutex, enum lock_rank rank);
void mutex_unlock(pthread_mutex_t *mutex);

/* A waiting writer goes before later readers, so a steady flow of readers cannot starve it. */
void rwlock_init(pthread_rwlock_t *rwlock);
void rwlock_read(pthread_rwlock_t *rwlock, enum lock_rank rank);
void rwlock_write(pthread_rwlock_t *rwlock, enum lock_rank rank);
void rwlock_unlock(pthread_rwlock_t *rwlock);

/* These return whether they took the lock. They never wait, so they may come in any order. */
bool mutex_try_lock(pthread_mutex_t *mutex, enum lock_rank rank);
bool rwlock_try_write(pthread_rwlock_t *rwlock, enum lock_rank rank);

/* These bring other kinds of wait under the same ordering: check before waiting, then record. */
void lock_check_order(enum lock_rank rank);
void lock_note_held(const void *lock, enum lock_rank rank);
void lock_note_released(const void *lock);

/* Whether the calling thread holds it. Only for assertions: NDEBUG leaves it undefined. */
bool lock_is_held(const void *lock);

#endif
