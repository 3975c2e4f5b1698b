#include "opened.h"

#include <errno.h>

#include "base/lock.h"
#include "base/memory.h"

static bool is_writing_file(const struct opened *opened)
{
    return opened->handle && opened->type->write;
}

bool opened_list_has_writers(struct opened_list *list)
{
    mutex_lock(&list->lock, RANK_OPENED_LIST);
    struct opened *opened = LIST_FIRST(&list->all);
    while (opened && !is_writing_file(opened))
        opened = LIST_NEXT(opened, link);
    mutex_unlock(&list->lock);
    return opened != NULL;
}

/* If no RELEASE will come, `why` completes the sentence "its writer ...". Otherwise it is NULL. */
static void opened_destroy(struct opened *opened, const char *why)
{
    /* An appender's complete records are applied first, as streaming would soon have done. */
    if (why && is_writing_file(opened)) {
        handle_sync(opened->handle);
        handle_taint(opened->handle, why);
    }
    opened->type->close(opened);
    memory_free(opened);
}

void opened_close_all(struct fs *fs)
{
    struct opened *next = LIST_FIRST(&fs->opened.all);

    LIST_INIT(&fs->opened.all);
    while (next) {
        struct opened *opened = next;

        next = LIST_NEXT(opened, link);
        opened_destroy(opened, "still had the file open when the mount ended");
    }
}

struct opened *opened_new(struct fs *fs, const struct opened_type *type, struct node *node)
{
    struct opened *opened = memory_zeroed(1, type->size);

    if (opened)
        *opened = (struct opened){type, fs, node};
    return opened;
}

void opened_add(struct opened *opened, struct fuse_file_info *info)
{
    mutex_lock(&opened->fs->opened.lock, RANK_OPENED_LIST);
    LIST_INSERT_HEAD(&opened->fs->opened.all, opened, link);
    mutex_unlock(&opened->fs->opened.lock);
    info->fh = (uintptr_t)opened;
    info->noflush = !opened->type->flush;
    /*
     * Only views are read through the page cache. A delivery changes files behind the kernel's
     * back, and each write must name its writer.
     */
    info->direct_io = opened->node->kind == NODE_FILE || opened->node->kind == NODE_CONTROL;
    info->keep_cache =
        opened->node->kind == NODE_FIXED_VIEW || opened->node->kind == NODE_GROWING_VIEW;
}

struct opened *opened_of(const struct fuse_file_info *info)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands back what opened_add gave it */
    return (struct opened *)(uintptr_t)info->fh;
}

static void opened_remove(struct opened *opened)
{
    mutex_lock(&opened->fs->opened.lock, RANK_OPENED_LIST);
    LIST_REMOVE(opened, link);
    mutex_unlock(&opened->fs->opened.lock);
}

void opened_cancel(struct opened *opened)
{
    opened_remove(opened);
    opened_destroy(opened, "was killed while it opened the file");
}

void serve_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                struct fuse_file_info *info)
{
    struct opened *opened = opened_of(info);
    char *into = session_scratch(size);
    size_t got = 0;
    int code = into ? 0 : ENOMEM;

    (void)id;
    if (!code && opened->type->read)
        code = opened->type->read(opened, request, into, size, (uint64_t)offset, &got);
    if (code)
        request_reply(request, code);
    else
        fuse_reply_buf(request, into, got);
}

void serve_write(fuse_req_t request, fuse_ino_t id, const char *data, size_t size, off_t offset,
                 struct fuse_file_info *info)
{
    struct opened *opened = opened_of(info);
    int code = EBADF;

    (void)id;
    if (opened->type->write)
        code = opened->type->write(opened, request, (struct slice){data, size}, (uint64_t)offset);
    if (code)
        request_reply(request, code);
    else
        fuse_reply_write(request, size);
}

void serve_flush(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    struct opened *opened = opened_of(info);

    (void)id;
    request_reply(request, opened->type->flush ? opened->type->flush(opened, request) : 0);
}

void serve_fsync(fuse_req_t request, fuse_ino_t id, int data_only, struct fuse_file_info *info)
{
    struct opened *opened = opened_of(info);

    (void)id;
    (void)data_only;
    /* The root has no table, so syncing it waits for every closed file of the mount. */
    barrier_wait(&request_fs(request)->barrier, opened->node->table);
    if (is_writing_file(opened))
        session_yield_leader();
    request_reply(request, is_writing_file(opened) ? handle_sync(opened->handle) : 0);
}

void serve_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    struct fs *fs = request_fs(request);
    struct opened *opened = opened_of(info);
    struct ticket ticket;

    /* The handler of a killed writer's request may still be using it, and yet give it work. */
    bool needs_ticket = (is_writing_file(opened) && barrier_node_is_in_use(&fs->barrier, id)) ||
                        (opened->handle && handle_has_work(opened->handle));
    opened_remove(opened);
    if (needs_ticket)
        barrier_take(&fs->barrier, &ticket, opened->node->table);
    barrier_wait_for_node(&fs->barrier, id);
    opened_destroy(opened, NULL);
    if (needs_ticket)
        barrier_return(&fs->barrier, &ticket);
    request_reply(request, 0);
}
