#include "base/async_sync.h"

#include "base/clock.h"
#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/periodic_task.h"

struct async_sync {
    struct periodic_task task;
    int fd;
    struct error error;
};

static uint64_t flush(void *context)
{
    struct async_sync *async_sync = context;

    if (!async_sync->error.code)
        error_save(&async_sync->error, disk_sync(async_sync->fd));
    return CLOCK_DAY;
}

void async_sync_wake(struct async_sync **async_sync, int fd)
{
    if (*async_sync) {
        periodic_task_wake(&(*async_sync)->task);
        return;
    }
    *async_sync = memory_zeroed(1, sizeof **async_sync);
    if (!*async_sync)
        return;
    (*async_sync)->fd = fd;
    periodic_task_start(&(*async_sync)->task, flush, *async_sync);
}

int async_sync_end(struct async_sync **async_sync)
{
    struct async_sync *ending = *async_sync;

    if (!ending)
        return 0;
    periodic_task_stop(&ending->task);

    int err = ending->error.code ? error_restore(&ending->error) : 0;
    memory_free(ending);
    *async_sync = NULL;
    return err;
}
