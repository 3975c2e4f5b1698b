/*
 * The memory that all loads share. Most of it is for rows, which spill to disk when refused. The
 * rest is for the buffers of large loads, of which only so many may run at once.
 *
 * The caches that serve reads are sized from the same total. They come on top of what loads use, so
 * that a reader never makes a load spill.
 */
#ifndef BASE_BUDGET_H
#define BASE_BUDGET_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    BUDGET_THREADS_MAX = 8
};

struct budget {
    size_t for_rows;
    size_t buffer_size; /* how much a large load handles at a time, on each of its threads */
    size_t threads;     /* how many of those it may have */
    size_t queue_size;  /* how much of what they write may wait for the disk */
    size_t slots;       /* how many large loads may run at once, and how many may read ahead */
    size_t cache_size;  /* the most that one cache for reads may hold */
    atomic_size_t used;
    atomic_size_t speculating;
    atomic_size_t partitions_cached; /* by all tables together: see view/split.h */

    pthread_mutex_t lock;
    pthread_cond_t slot_freed;
    size_t admitted;
};

void budget_init(struct budget *budget, size_t total);
void budget_release(struct budget *budget);

/* With `insist`, for the little that a load cannot work without, it is never refused. */
bool budget_take(struct budget *budget, size_t size, bool insist);
void budget_give_back(struct budget *budget, size_t size);

/* Waits for a large load's turn. */
void budget_admit(struct budget *budget);
void budget_leave(struct budget *budget);
bool budget_is_idle(struct budget *budget);

#endif
