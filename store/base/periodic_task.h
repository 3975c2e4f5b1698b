/* A thread that runs one function again and again: after a delay, or sooner when woken. */
#ifndef BASE_PERIODIC_TASK_H
#define BASE_PERIODIC_TASK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns the microseconds until it wants to run again. */
typedef uint64_t chore_fn(void *context);

struct chore {
    chore_fn *run;
    void *context;
    pthread_t thread;
    bool is_started;
    atomic_bool is_stopping; /* a long run should look at this */

    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool is_woken;
};

/* A chore may be woken and stopped whether or not it was ever started. */
void chore_init(struct chore *chore);
int chore_start(struct chore *chore, chore_fn *run, void *context);
void chore_wake(struct chore *chore);
void chore_stop(struct chore *chore);
void chore_release(struct chore *chore);

#endif
