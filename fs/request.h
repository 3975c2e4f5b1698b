/* What every handler shares: the filesystem's state, the request's sender, and error replies. */
#ifndef FS_REQUEST_H
#define FS_REQUEST_H

#include <sys/queue.h>

#include "barrier.h"
#include "node.h"
#include "options.h"
#include "session.h"
#include "waiters.h"

/* All that the kernel has open: see opened.h. */
struct opened_list {
    pthread_mutex_t lock;
    LIST_HEAD(, opened) all;
};

struct fs {
    struct fs_options options;
    struct store *store;
    struct fuse_session *fuse;
    struct session *session;
    const char *mountpoint; /* NULL until it is mounted */
    dev_t device;           /* the mount's st_dev; 0 if it is not known */
    bool sees_processes;
    atomic_bool is_closing;      /* no new names are looked up */
    _Atomic uint64_t last_write; /* by clock_steady */
    struct nodes nodes;
    struct barrier barrier;
    struct waiters waiters;
    struct opened_list opened;
};

struct fs *request_fs(fuse_req_t request);
struct node *request_node(fuse_req_t request, fuse_ino_t id);
struct caller request_caller(fuse_req_t request);

/* The calling thread as /proc knows it, or 0. */
pid_t request_thread(fuse_req_t request);

/*
 * Waits for the table's earlier deliveries, and yields leadership only if there are any. Returns
 * EINTR if the sender was killed meanwhile, in which case the handler should not begin its change.
 */
int request_wait(fuse_req_t request, struct table *table);

/* The same, but it always yields leadership. For a handler that may take long. */
int request_wait_and_yield(fuse_req_t request, struct table *table);

/*
 * Invalidates a table's name, which the kernel caches for a long time. This waits for the kernel's
 * lock on the root, whose holder may be waiting for tickets, so call waiter_leave first.
 */
void request_withdraw_name(fuse_req_t request, const char *name);

/* Replies with 0 or an errno, and reports the message if the store or the machine is at fault. */
void request_reply(fuse_req_t request, int code);

/* Reports the calling thread's error message. */
void request_report(fuse_req_t request);

#endif
