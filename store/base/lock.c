#include "base/lock.h"

#include <assert.h>
#include <stddef.h>

#ifndef NDEBUG

enum {
    HELD_MAX = 24
};

struct held_lock {
    const void *lock;
    enum lock_rank rank;
};

/* The calling thread's locks, in no particular order. */
static _Thread_local struct held_lock held[HELD_MAX];
static _Thread_local size_t held_count;

void lock_check_order(enum lock_rank rank)
{
    for (size_t i = 0; i < held_count; i++)
        assert(held[i].rank < rank && "locks must be taken in the order of enum lock_rank");
}

void lock_note_held(const void *lock, enum lock_rank rank)
{
    assert(held_count < HELD_MAX);
    held[held_count++] = (struct held_lock){lock, rank};
}

void lock_note_released(const void *lock)
{
    size_t i = 0;

    while (i < held_count && held[i].lock != lock)
        i++;
    assert(i < held_count && "a lock must be released by the thread that holds it");
    held[i] = held[--held_count];
}

bool lock_is_held(const void *lock)
{
    for (size_t i = 0; i < held_count; i++)
        if (held[i].lock == lock)
            return true;
    return false;
}

#else

void lock_check_order(enum lock_rank rank)
{
    (void)rank;
}

void lock_note_held(const void *lock, enum lock_rank rank)
{
    (void)lock;
    (void)rank;
}

void lock_note_released(const void *lock)
{
    (void)lock;
}

#endif

void mutex_lock(pthread_mutex_t *mutex, enum lock_rank rank)
{
    lock_check_order(rank);
    pthread_mutex_lock(mutex);
    lock_note_held(mutex, rank);
}

bool mutex_try_lock(pthread_mutex_t *mutex, enum lock_rank rank)
{
    if (pthread_mutex_trylock(mutex) != 0)
        return false;
    lock_note_held(mutex, rank);
    return true;
}

void mutex_unlock(pthread_mutex_t *mutex)
{
    lock_note_released(mutex);
    pthread_mutex_unlock(mutex);
}

void rwlock_init(pthread_rwlock_t *rwlock)
{
    pthread_rwlockattr_t fair;

    pthread_rwlockattr_init(&fair);
    pthread_rwlockattr_setkind_np(&fair, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(rwlock, &fair);
    pthread_rwlockattr_destroy(&fair);
}

void rwlock_read(pthread_rwlock_t *rwlock, enum lock_rank rank)
{
    lock_check_order(rank);
    pthread_rwlock_rdlock(rwlock);
    lock_note_held(rwlock, rank);
}

void rwlock_write(pthread_rwlock_t *rwlock, enum lock_rank rank)
{
    lock_check_order(rank);
    pthread_rwlock_wrlock(rwlock);
    lock_note_held(rwlock, rank);
}

bool rwlock_try_write(pthread_rwlock_t *rwlock, enum lock_rank rank)
{
    if (pthread_rwlock_trywrlock(rwlock) != 0)
        return false;
    lock_note_held(rwlock, rank);
    return true;
}

void rwlock_unlock(pthread_rwlock_t *rwlock)
{
    lock_note_released(rwlock);
    pthread_rwlock_unlock(rwlock);
}
