#include "base/periodic_task.h"

#include <errno.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"

void chore_init(struct chore *chore)
{
    pthread_condattr_t steady;

    *chore = (struct chore){0};
    pthread_mutex_init(&chore->lock, NULL);
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&chore->wake, &steady);
    pthread_condattr_destroy(&steady);
}

static void *repeat(void *argument)
{
    struct chore *chore = argument;

    while (!chore->is_stopping) {
        uint64_t due = chore->run(chore->context) + clock_steady();
        struct timespec deadline = {(time_t)(due / CLOCK_SECOND),
                                    (long)(due % CLOCK_SECOND * 1000)};
        int result = 0;

        pthread_mutex_lock(&chore->lock);
        while (!chore->is_woken && result != ETIMEDOUT)
            result = pthread_cond_timedwait(&chore->wake, &chore->lock, &deadline);
        chore->is_woken = false;
        pthread_mutex_unlock(&chore->lock);
    }
    return NULL;
}

int chore_start(struct chore *chore, chore_fn *run, void *context)
{
    chore->run = run;
    chore->context = context;

    int err = pthread_create(&chore->thread, NULL, repeat, chore);
    chore->is_started = !err;
    return err ? error_prefix(error_plain(err), "cannot start a thread: ") : 0;
}

void chore_wake(struct chore *chore)
{
    pthread_mutex_lock(&chore->lock);
    chore->is_woken = true;
    pthread_cond_signal(&chore->wake);
    pthread_mutex_unlock(&chore->lock);
}

void chore_stop(struct chore *chore)
{
    chore->is_stopping = true;
    chore_wake(chore);
    if (chore->is_started)
        pthread_join(chore->thread, NULL);
    chore->is_started = false;
}

void chore_release(struct chore *chore)
{
    pthread_mutex_destroy(&chore->lock);
    pthread_cond_destroy(&chore->wake);
}
