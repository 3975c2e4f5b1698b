#include "opened.h"

#include <errno.h>

#include "base/lock.h"
#include "request.h"

bool opened_list_has_writers(struct opened_list *list)
{
    mutex_lock(&list->lock, RANK_OPENED_LIST);
    struct opened *opened = LIST_FIRST(&list->all);
    while (opened && !opened->methods->abandon)
        opened = LIST_NEXT(opened, link);
    mutex_unlock(&list->lock);
    return opened != NULL;
}

static void close_unreleased(struct fs *fs, struct opened *opened, const char *why)
{
    if (opened->methods->abandon)
        opened->methods->abandon(opened, why);
    opened->methods->close(opened, fs);
}

void opened_close_all(struct fs *fs)
{
    struct opened *next = LIST_FIRST(&fs->opened.all);

    LIST_INIT(&fs->opened.all);
    while (next) {
        struct opened *opened = next;

        next = LIST_NEXT(opened, link);
        close_unreleased(fs, opened, "still had the file open when the mount ended");
    }
}

void opened_add(struct fs *fs, struct opened *opened, struct fuse_file_info *info)
{
    mutex_lock(&fs->opened.lock, RANK_OPENED_LIST);
    LIST_INSERT_HEAD(&fs->opened.all, opened, link);
    mutex_unlock(&fs->opened.lock);
    info->fh = (uintptr_t)opened;
    info->noflush = !opened->methods->flush;
}

struct opened *opened_of(const struct fuse_file_info *info)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands back what opened_add gave it */
    return (struct opened *)(uintptr_t)info->fh;
}

static void opened_remove(struct fs *fs, struct opened *opened)
{
    mutex_lock(&fs->opened.lock, RANK_OPENED_LIST);
    LIST_REMOVE(opened, link);
    mutex_unlock(&fs->opened.lock);
}

void opened_cancel(struct fs *fs, const struct fuse_file_info *info)
{
    struct opened *opened = opened_of(info);

    opened_remove(fs, opened);
    close_unreleased(fs, opened, "was killed while it opened the file");
}

void serve_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                struct fuse_file_info *info)
{
    struct opened *opened = opened_of(info);
    char *into = session_scratch(size);
    size_t got = 0;
    int code = into ? 0 : ENOMEM;

    (void)id;
    if (!code && opened->methods->read)
        code = opened->methods->read(opened, request, into, size, (uint64_t)offset, &got);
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
    if (opened->methods->write)
        code =
            opened->methods->write(opened, request, (struct slice){data, size}, (uint64_t)offset);
    if (code)
        request_reply(request, code);
    else
        fuse_reply_write(request, size);
}

void serve_flush(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    struct opened *opened = opened_of(info);

    (void)id;
    request_reply(request, opened->methods->flush ? opened->methods->flush(opened, request) : 0);
}

void serve_fsync(fuse_req_t request, fuse_ino_t id, int data_only, struct fuse_file_info *info)
{
    struct opened *opened = opened_of(info);

    (void)data_only;
    /* The root has no table, so syncing it waits for every closed file of the mount. */
    barrier_wait(&request_fs(request)->barrier, request_node(request, id)->table);
    request_reply(request, opened->methods->sync ? opened->methods->sync(opened, request) : 0);
}

void serve_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    struct fs *fs = request_fs(request);
    struct opened *opened = opened_of(info);
    const struct opened_methods *methods = opened->methods;
    struct ticket ticket;

    /* The handler of a killed writer's request may still be using it, and yet give it work. */
    bool needs_ticket = (methods->abandon && barrier_node_is_in_use(&fs->barrier, id)) ||
                        (methods->has_work && methods->has_work(opened));
    opened_remove(fs, opened);
    if (needs_ticket)
        barrier_take(&fs->barrier, &ticket, request_node(request, id)->table);
    barrier_wait_for_node(&fs->barrier, id);
    methods->close(opened, fs);
    if (needs_ticket)
        barrier_return(&fs->barrier, &ticket);
    request_reply(request, 0);
}
