#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

#include "base/cgroup.h"
#include "base/error.h"
#include "base/slice.h"

struct worker {
    pthread_t thread;
    int (*work)(void *context);
    void *context;
    struct error error;
};

size_t parallel_processors(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return 1;
    return min(min((size_t)CPU_COUNT(&allowed), cgroup_limits().processors), PARALLEL_MAX);
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;

    error_save(&worker->error, worker->work(worker->context));
    return NULL;
}

int parallel_run(size_t size, int (*work)(void *context), void *context)
{
    struct worker workers[PARALLEL_MAX];
    size_t started = 0;

    for (; started + 1 < min(size, PARALLEL_MAX); started++) {
        workers[started].work = work;
        workers[started].context = context;
        if (pthread_create(&workers[started].thread, NULL, run_worker, &workers[started]))
            break;
    }

    int err = work(context);
    for (size_t i = 0; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        if (!err && workers[i].error.code)
            err = error_restore(&workers[i].error);
    }
    return err;
}
