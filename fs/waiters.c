#include "waiters.h"

#include <errno.h>
#include <linux/fuse.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/memory.h"
#include "process.h"

/* How long a request waits before its sender is checked, and the interval between checks. */
#define CHECK_INTERVAL (CLOCK_SECOND / 20)
#define IDLE_DELAY (CLOCK_SECOND / 2)

struct sender {
    uint64_t unique; /* the kernel's number for the request */
    pid_t thread;
};

struct waiter {
    struct waiters *waiters; /* NULL unless it is in their list */
    LIST_ENTRY(waiter) link;
    struct sender sender;
    uint64_t since;
    struct ticket ticket; /* in the barrier only once the request is abandoned */
    bool is_exempt;
    atomic_bool is_abandoned;
};

static _Thread_local struct waiter this_waiter;

/* No process waits for these. */
static bool is_background(uint32_t opcode)
{
    return opcode == FUSE_RELEASE || opcode == FUSE_RELEASEDIR || opcode == FUSE_FORGET ||
           opcode == FUSE_BATCH_FORGET;
}

static bool changes_nothing(uint32_t opcode)
{
    return opcode == FUSE_LOOKUP || opcode == FUSE_GETATTR || opcode == FUSE_READ ||
           opcode == FUSE_READDIR || opcode == FUSE_FSYNCDIR;
}

void waiter_enter(struct waiters *waiters, const void *message)
{
    const struct fuse_in_header *header = message;
    struct waiter *waiter = &this_waiter;

    if (is_background(header->opcode))
        return;

    struct table *table = nodes_get(waiters->nodes, header->nodeid)->table;
    waiter->waiters = waiters;
    waiter->sender = (struct sender){header->unique, (pid_t)header->pid};
    waiter->since = clock_steady();
    waiter->ticket = (struct ticket){
        .holder = pthread_self(),
        .table = table && !changes_nothing(header->opcode) ? table_retain(table) : NULL,
        .node = header->nodeid,
    };
    /* The arguments of both kinds of rename start alike. */
    if (header->opcode == FUSE_RENAME || header->opcode == FUSE_RENAME2)
        waiter->ticket.other_node = ((const struct fuse_rename_in *)(header + 1))->newdir;

    mutex_lock(&waiters->lock, RANK_WAITER_LIST);
    LIST_INSERT_HEAD(&waiters->all, waiter, link);
    mutex_unlock(&waiters->lock);
}

bool waiter_leave(void)
{
    struct waiter *waiter = &this_waiter;
    struct waiters *waiters = waiter->waiters;

    if (!waiters)
        return false;
    mutex_lock(&waiters->lock, RANK_WAITER_LIST);
    LIST_REMOVE(waiter, link);
    mutex_unlock(&waiters->lock);

    bool was_abandoned = atomic_exchange(&waiter->is_abandoned, false);
    if (was_abandoned)
        barrier_return(waiters->barrier, &waiter->ticket);
    table_release(waiter->ticket.table);
    waiter->waiters = NULL;
    return was_abandoned;
}

bool waiter_is_abandoned(void)
{
    return this_waiter.is_abandoned;
}

void waiter_set_exempt(bool is_exempt)
{
    struct waiters *waiters = this_waiter.waiters;

    if (!waiters)
        return;
    mutex_lock(&waiters->lock, RANK_WAITER_LIST);
    this_waiter.is_exempt = is_exempt;
    mutex_unlock(&waiters->lock);
}

/* Bypasses libfuse, which would free the request while the handler is still using it. */
static void answer_for_handler(int device, uint64_t unique)
{
    struct fuse_out_header answer = {.len = sizeof answer, .error = -EINTR, .unique = unique};

    /* It fails only if the handler has just answered or the mount has ended, which is as good. */
    if (write(device, &answer, sizeof answer) < 0)
        return;
}

static void abandon(struct waiters *waiters, uint64_t unique)
{
    mutex_lock(&waiters->lock, RANK_WAITER_LIST);
    struct waiter *waiter = LIST_FIRST(&waiters->all);
    while (waiter && waiter->sender.unique != unique)
        waiter = LIST_NEXT(waiter, link);
    if (waiter && !waiter->is_exempt) {
        /* The ticket must be in the barrier before the process can die and its parent go on. */
        barrier_add(waiters->barrier, &waiter->ticket);
        waiter->is_abandoned = true;
        answer_for_handler(waiters->device, unique);
    }
    mutex_unlock(&waiters->lock);
}

/* /proc is read without the lock, which every handler needs in order to yield leadership. */
static uint64_t watch(void *context)
{
    struct waiters *waiters = context;
    struct sender *senders = NULL;
    size_t capacity = 0;
    size_t count = 0;

    mutex_lock(&waiters->lock, RANK_WAITER_LIST);
    uint64_t now = clock_steady();
    bool is_idle = LIST_EMPTY(&waiters->all);
    for (struct waiter *waiter = LIST_FIRST(&waiters->all); waiter;
         waiter = LIST_NEXT(waiter, link)) {
        if (!waiter->is_abandoned && now >= waiter->since + CHECK_INTERVAL &&
            memory_grow(&senders, &capacity, count + 1, sizeof *senders) == 0)
            senders[count++] = waiter->sender;
    }
    mutex_unlock(&waiters->lock);

    for (size_t i = 0; i < count; i++) {
        if (process_is_being_killed(senders[i].thread))
            abandon(waiters, senders[i].unique);
    }
    memory_free(senders);
    return is_idle ? IDLE_DELAY : CHECK_INTERVAL;
}

int waiters_start(struct waiters *waiters, int device)
{
    waiters->device = device;
    return periodic_task_start(&waiters->watcher, watch, waiters);
}

void waiters_stop(struct waiters *waiters)
{
    periodic_task_stop(&waiters->watcher);
}
