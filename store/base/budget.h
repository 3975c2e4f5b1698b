/*
 * The memory budget that all loads share. Most of it is for rows, which spill to disk when the
 * budget runs out. The rest is for the buffers of large loads, so only a limited number of those
 * may run at once.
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
    size_t buffer_size; /* bytes that each thread of a large load handles at a time */
    size_t threads;     /* the most threads that one large load may use */
    size_t slots;       /* how many large loads, and how many speculative parses, run at once */
    size_t cache_size;  /* the most that one cache for reads may hold */
    atomic_size_t used;
    atomic_size_t speculating;
    atomic_size_t partitions_cached; /* by all tables together: see view/split.h */

    pthread_mutex_t lock;
    pthread_cond_t slot_freed;
    size_t admitted;
};

void budget_init(struct budget *budget, size_t total);

/*
 * Reserves memory for rows, or returns false if that would exceed the budget. With `insist` it
 * always succeeds: use that only for the minimum that a load cannot work without.
 */
bool budget_take(struct budget *budget, size_t size, bool insist);
void budget_give_back(struct budget *budget, size_t size);

/* Waits until one of the slots for large loads is free, and takes it until budget_leave. */
void budget_admit(struct budget *budget);
void budget_leave(struct budget *budget);
bool budget_is_idle(struct budget *budget);

#endif
