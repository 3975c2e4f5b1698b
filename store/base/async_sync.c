#include "base/async_sync.h"

#include "base/clock.h"
#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/periodic_task.h"

struct flusher {
    struct chore chore;
    int fd;
    struct error error;
};

static uint64_t flush(void *context)
{
    struct flusher *flusher = context;

    if (!flusher->error.code)
        error_save(&flusher->error, disk_sync(flusher->fd));
    return CLOCK_DAY;
}

void flusher_wake(struct flusher **flusher, int fd)
{
    if (*flusher) {
        chore_wake(&(*flusher)->chore);
        return;
    }
    *flusher = memory_zeroed(1, sizeof **flusher);
    if (!*flusher)
        return;
    (*flusher)->fd = fd;
    chore_init(&(*flusher)->chore);
    chore_start(&(*flusher)->chore, flush, *flusher);
}

int flusher_end(struct flusher **flusher)
{
    struct flusher *ending = *flusher;

    if (!ending)
        return 0;
    chore_stop(&ending->chore);
    chore_release(&ending->chore);

    int err = ending->error.code ? error_restore(&ending->error) : 0;
    memory_free(ending);
    *flusher = NULL;
    return err;
}
