/*
 * Lets a process be killed while it waits for an answer.
 *
 * Once the daemon has read a request, the kernel makes its sender wait for the answer, even past
 * SIGKILL. FUSE's INTERRUPT is no guide to when to give up: it comes only for the first signal,
 * which may be harmless, and never for the FLUSH of a process that is exiting. So a thread looks in
 * /proc at the senders of the requests that have waited a while. If one is being killed, that
 * thread abandons the request: it answers EINTR in the handler's place.
 *
 *  1. Only a thread that will never run again is answered so. No program sees the EINTR.
 *  2. The handler runs on, and the kernel ignores its reply. One that has not begun its change
 *     should drop it; one that has, finishes it.
 *  3. The request holds a ticket until its handler returns. So what comes after the death sees the
 *     outcome, and the nodes and the open file that the handler uses are not freed.
 */
#ifndef FS_WAITERS_H
#define FS_WAITERS_H

#include "barrier.h"
#include "base/periodic_task.h"
#include "node.h"

/* Start one with only `nodes` and `barrier` set. */
struct waiters {
    struct nodes *nodes;
    struct barrier *barrier;
    int device;
    struct periodic_task watcher;

    pthread_mutex_t lock;
    LIST_HEAD(, waiter) all;
};

/* Starts the thread that abandons requests, whose answers it writes to `device`. */
int waiters_start(struct waiters *waiters, int device);
void waiters_stop(struct waiters *waiters);

/* The rest are for handlers, and concern the request that the calling thread is serving. */

/* The request may be abandoned from here on. `message` is as it was read from the kernel. */
void waiter_enter(struct waiters *waiters, const void *message);

/*
 * The request cannot be abandoned from here on; returns whether it was. If so, its nodes and its
 * open file may be freed at any moment. A second call does nothing, and returns false.
 */
bool waiter_leave(void);

bool waiter_is_abandoned(void);

/* Keeps the request from being abandoned, or lets it be again. */
void waiter_set_exempt(bool is_exempt);

#endif
