/*
 * The threads that serve requests.
 *
 * One thread at a time, the leader, receives a request and runs its handler. A handler that may
 * wait first yields leadership, and another thread becomes the leader. So:
 *
 *  1. Until they yield leadership, handlers run one at a time, in the kernel's order. In
 *     particular a RELEASE is seen before anything that the closing process does next.
 *  2. A quick request wakes no other thread.
 *  3. There is a thread for every request that waits, so waiting starves nobody.
 */
#ifndef FS_SESSION_H
#define FS_SESSION_H

#include <stddef.h>

#include "libfuse.h"

enum {
    SESSION_TRANSFER_MAX = 1 << 20 /* the most that libfuse lets one request carry */
};

struct session;

/* Both are called on a handler's thread. `message` is the request as the kernel sent it. */
struct session_hooks {
    void (*on_yield_leader)(void *context, const void *message);
    void (*on_return)(void *context); /* when a handler that yielded returns */
    void *context;
};

/* Answers the kernel's INIT on this thread, and leaves the rest to others. */
int session_start(struct session **started, struct fuse_session *fuse, struct session_hooks hooks);

/* A descriptor that turns readable when the session ends. */
int session_end_signal(const struct session *session);

/* Serves until no request is queued or running, then joins the threads and frees the session. */
void session_stop(struct session *session);

/* For handlers: lets later requests overtake this one. A second call does nothing. */
void session_yield_leader(void);

/* For handlers: room for a reply, valid until the handler returns. NULL if memory ran out. */
char *session_scratch(size_t size);

#endif
