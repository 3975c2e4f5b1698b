#include "session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/disk.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/memory.h"

enum {
    REQUEST_MAX = SESSION_TRANSFER_MAX + 4096,
    FOLLOWERS_MAX = 4,
    STOPPING_POLL_MILLISECONDS = 2,
};

struct worker {
    struct session *session;
    pthread_t thread;
    bool leads;
    struct buffer scratch;
    _Alignas(max_align_t) char request[]; /* REQUEST_MAX bytes */
};

struct session {
    struct fuse_session *fuse;
    struct session_hooks hooks;
    int device;
    int stop_signal;
    int end_signal;
    atomic_bool is_stopping;

    pthread_mutex_t lock;
    pthread_cond_t needs_leader; /* there is no leader, or the session has ended */
    pthread_cond_t all_exited;   /* the last worker has left */
    bool has_leader;
    bool has_ended;
    unsigned workers;
    unsigned followers;  /* workers that wait to lead, or are on their way to */
    unsigned yielded;    /* workers in a handler that has yielded leadership */
    struct worker *left; /* the worker that exited last; the next to exit joins it */
};

static _Thread_local struct worker *this_worker;

static void worker_destroy(struct worker *worker)
{
    buffer_release(&worker->scratch);
    memory_free(worker);
}

static struct worker *worker_new(struct session *session)
{
    struct worker *worker = memory_new(sizeof *worker + REQUEST_MAX);

    if (worker)
        *worker = (struct worker){session};
    return worker;
}

static void worker_join(struct worker *worker)
{
    if (worker) {
        pthread_join(worker->thread, NULL);
        worker_destroy(worker);
    }
}

static bool has_yielded_handlers(struct session *session)
{
    mutex_lock(&session->lock, RANK_SESSION);
    bool has_work = session->yielded > 0;
    mutex_unlock(&session->lock);
    return has_work;
}

static void sleep_until_request(struct session *session)
{
    struct pollfd sources[] = {{session->device, POLLIN, 0}, {session->stop_signal, POLLIN, 0}};

    if (session->is_stopping)
        poll(sources, 1, STOPPING_POLL_MILLISECONDS);
    else
        poll(sources, COUNT_OF(sources), -1);
}

/* Waits for the next request and handles it. False if there will be no more. */
static bool serve_request(struct worker *worker)
{
    struct session *session = worker->session;

    for (;;) {
        ssize_t size = read(session->device, worker->request, REQUEST_MAX);

        if (size > 0) {
            struct fuse_buf request = {.mem = worker->request, .size = (size_t)size};

            fuse_session_process_buf(session->fuse, &request);
            return true;
        }
        if (size == 0 || (errno != EAGAIN && errno != EINTR && errno != ENOENT))
            return false;
        if (session->is_stopping && !has_yielded_handlers(session))
            return false;
        sleep_until_request(session);
    }
}

/* Serves until a handler yields or the session ends. The lock is held on entry and on return. */
static void lead(struct worker *worker)
{
    struct session *session = worker->session;

    session->has_leader = worker->leads = true;
    session->followers--;
    mutex_unlock(&session->lock);

    while (worker->leads && serve_request(worker))
        continue;
    if (!worker->leads)
        session->hooks.on_return(session->hooks.context);

    mutex_lock(&session->lock, RANK_SESSION);
    session->followers++;
    if (worker->leads) {
        session->has_ended = true;
        pthread_cond_broadcast(&session->needs_leader);
        eventfd_write(session->end_signal, 1);
    } else {
        session->yielded--;
    }
}

static void *worker_run(void *argument)
{
    struct worker *worker = this_worker = argument;
    struct session *session = worker->session;

    mutex_lock(&session->lock, RANK_SESSION);
    while (!session->has_ended && session->followers <= FOLLOWERS_MAX) {
        if (session->has_leader)
            pthread_cond_wait(&session->needs_leader, &session->lock);
        else
            lead(worker);
    }

    struct worker *left_before = session->left;
    session->left = worker;
    session->followers--;
    if (--session->workers == 0)
        pthread_cond_signal(&session->all_exited);
    pthread_cond_signal(&session->needs_leader); /* in case this thread was woken to lead */
    mutex_unlock(&session->lock);
    worker_join(left_before);
    return NULL;
}

/* Gives a worker its thread, or destroys it. Called with the lock. */
static int worker_start(struct worker *worker)
{
    struct session *session = worker->session;
    int code = pthread_create(&worker->thread, NULL, worker_run, worker);

    if (code) {
        worker_destroy(worker);
        return error_prefix(error_plain(code), "cannot start a thread: ");
    }
    session->workers++;
    session->followers++;
    return 0;
}

void session_yield_leader(void)
{
    struct session *session = this_worker->session;
    struct worker *successor = NULL;

    if (!this_worker->leads)
        return;
    session->hooks.on_yield_leader(session->hooks.context, this_worker->request);
    mutex_lock(&session->lock, RANK_SESSION);
    session->has_leader = this_worker->leads = false;
    session->yielded++;
    /* If no thread can be had, requests wait for the first handler that returns. */
    if (session->followers == 0 && (successor = worker_new(session)))
        worker_start(successor);
    mutex_unlock(&session->lock);
    pthread_cond_signal(&session->needs_leader);
}

char *session_scratch(size_t size)
{
    char *room = buffer_reserve(&this_worker->scratch, size ? size : 1);

    if (!room)
        buffer_release(&this_worker->scratch);
    return room;
}

static int start_first_worker(struct session *session)
{
    struct worker *worker = worker_new(session);

    if (!worker)
        return ENOMEM;
    if (!serve_request(worker) || fuse_session_exited(session->fuse)) {
        worker_destroy(worker);
        return error_set(EPROTO, "the kernel did not accept the filesystem");
    }
    mutex_lock(&session->lock, RANK_SESSION);
    int code = worker_start(worker);
    mutex_unlock(&session->lock);
    return code;
}

static void session_destroy(struct session *session)
{
    disk_close(&session->stop_signal);
    disk_close(&session->end_signal);
    memory_free(session);
}

int session_start(struct session **started, struct fuse_session *fuse, struct session_hooks hooks)
{
    struct session *session = memory_new(sizeof *session);
    int code = 0;

    if (!session)
        return ENOMEM;
    *session = (struct session){
        .fuse = fuse,
        .hooks = hooks,
        .device = fuse_session_fd(fuse),
        .stop_signal = eventfd(0, EFD_CLOEXEC),
        .end_signal = eventfd(0, EFD_CLOEXEC),
    };
    if (session->stop_signal < 0 || session->end_signal < 0 ||
        fcntl(session->device, F_SETFL, O_NONBLOCK) < 0)
        code = error_system("cannot prepare to serve requests");
    if (!code)
        code = start_first_worker(session);
    if (code)
        session_destroy(session);
    else
        *started = session;
    return code;
}

int session_end_signal(const struct session *session)
{
    return session->end_signal;
}

void session_stop(struct session *session)
{
    session->is_stopping = true;
    eventfd_write(session->stop_signal, 1);

    mutex_lock(&session->lock, RANK_SESSION);
    while (session->workers > 0)
        pthread_cond_wait(&session->all_exited, &session->lock);
    mutex_unlock(&session->lock);
    worker_join(session->left);
    session_destroy(session);
}
