#include "base/periodic_task.h"

#include <errno.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"

static void *repeat(void *argument)
{
    struct periodic_task *task = argument;

    while (!task->is_stopping) {
        uint64_t due = task->run(task->context) + clock_steady();
        struct timespec deadline = {(time_t)(due / CLOCK_SECOND),
                                    (long)(due % CLOCK_SECOND * 1000)};
        int result = 0;

        task->runs++;
        pthread_mutex_lock(&task->lock);
        while (!task->is_woken && result != ETIMEDOUT)
            result = pthread_cond_clockwait(&task->wake, &task->lock, CLOCK_MONOTONIC, &deadline);
        task->is_woken = false;
        pthread_mutex_unlock(&task->lock);
    }
    return NULL;
}

int periodic_task_start(struct periodic_task *task, periodic_task_fn *run, void *context)
{
    task->run = run;
    task->context = context;

    int err = pthread_create(&task->thread, NULL, repeat, task);
    task->is_started = !err;
    return err ? error_prefix(error_plain(err), "cannot start a thread: ") : 0;
}

void periodic_task_wake(struct periodic_task *task)
{
    pthread_mutex_lock(&task->lock);
    task->is_woken = true;
    pthread_cond_signal(&task->wake);
    pthread_mutex_unlock(&task->lock);
}

void periodic_task_stop(struct periodic_task *task)
{
    task->is_stopping = true;
    periodic_task_wake(task);
    if (task->is_started)
        pthread_join(task->thread, NULL);
    task->is_started = false;
}
