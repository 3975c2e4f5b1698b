/* A thread that runs one function again and again: after a delay, or sooner when woken. */
#ifndef BASE_PERIODIC_TASK_H
#define BASE_PERIODIC_TASK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns the microseconds until it wants to run again. */
typedef uint64_t periodic_task_fn(void *context);

/* Start one as {0}. */
struct periodic_task {
    periodic_task_fn *run;
    void *context;
    pthread_t thread;
    bool is_started;
    uint64_t runs;           /* how many have ended; only `run` may read it */
    atomic_bool is_stopping; /* a long-running `run` should poll this */

    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool is_woken;
};

/* A periodic task may be woken and stopped whether or not it was ever started. */
int periodic_task_start(struct periodic_task *task, periodic_task_fn *run, void *context);
void periodic_task_wake(struct periodic_task *task);
void periodic_task_stop(struct periodic_task *task);

#endif
