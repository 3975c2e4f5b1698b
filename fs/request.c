#include "request.h"

#include <errno.h>

struct fs *request_fs(fuse_req_t request)
{
    return fuse_req_userdata(request);
}

struct node *request_node(fuse_req_t request, fuse_ino_t id)
{
    return nodes_get(&request_fs(request)->nodes, id);
}

struct caller request_caller(fuse_req_t request)
{
    const struct fuse_ctx *context = fuse_req_ctx(request);

    return (struct caller){.uid = context->uid, .gid = context->gid};
}

pid_t request_thread(fuse_req_t request)
{
    return request_fs(request)->sees_processes ? fuse_req_ctx(request)->pid : 0;
}

int request_wait(fuse_req_t request, struct table *table)
{
    barrier_wait(&request_fs(request)->barrier, table);
    return waiter_is_abandoned() ? EINTR : 0;
}

int request_wait_and_yield(fuse_req_t request, struct table *table)
{
    int code = request_wait(request, table);

    session_yield_leader();
    return code;
}

void request_withdraw_name(fuse_req_t request, const char *name)
{
    fuse_lowlevel_notify_inval_entry(request_fs(request)->fuse, FUSE_ROOT_ID, name, strlen(name));
}

void request_report(fuse_req_t request)
{
    const struct fs_options *options = &request_fs(request)->options;

    options->on_background_error(options->context, error_message());
}

void request_reply(fuse_req_t request, int code)
{
    if (error_kind_of(code) == ERROR_DAMAGE || error_kind_of(code) == ERROR_SYSTEM)
        request_report(request);
    fuse_reply_err(request, code);
}
