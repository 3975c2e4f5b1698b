#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

#include "base/error.h"
#include "base/slice.h"

struct member {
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
    return min((size_t)CPU_COUNT(&allowed), PARALLEL_MAX);
}

static void *run_member(void *argument)
{
    struct member *member = argument;

    error_save(&member->error, member->work(member->context));
    return NULL;
}

int parallel_run(size_t size, int (*work)(void *context), void *context)
{
    struct member members[PARALLEL_MAX];
    size_t started = 0;

    for (; started + 1 < min(size, PARALLEL_MAX); started++) {
        members[started].work = work;
        members[started].context = context;
        if (pthread_create(&members[started].thread, NULL, run_member, &members[started]))
            break;
    }

    int err = work(context);
    for (size_t i = 0; i < started; i++) {
        pthread_join(members[i].thread, NULL);
        if (!err && members[i].error.code)
            err = error_restore(&members[i].error);
    }
    return err;
}
