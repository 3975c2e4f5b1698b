#include "file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/memory.h"
#include "lookup.h"
#include "opened.h"
#include "writers.h"

struct file {
    struct opened opened;
    struct node *node;
    struct handle *handle;
    struct writers writers;
    atomic_bool has_unpersisted_bytes;
};

static int read_file(struct opened *opened, fuse_req_t request, char *into, size_t size,
                     uint64_t offset, size_t *got)
{
    (void)request;
    session_yield_leader();
    return handle_read(((struct file *)opened)->handle, into, size, offset, got);
}

static void taint(struct file *file, const char *why)
{
    session_yield_leader();
    handle_taint(file->handle, why);
}

static int note_write(struct file *file, fuse_req_t request)
{
    int code = writers_note_write(&file->writers, request_thread(request));

    if (code)
        taint(file, "could not write, for lack of memory");
    request_fs(request)->last_write = clock_steady();
    return code;
}

static int write_file(struct opened *opened, fuse_req_t request, struct slice data, uint64_t offset)
{
    struct file *file = (struct file *)opened;
    int code = note_write(file, request);

    if (code)
        return code;
    if (!handle_is_ready(file->handle, offset))
        session_yield_leader();
    code = handle_write(file->handle, data.data, data.size, offset);
    file->has_unpersisted_bytes = true;
    return code;
}

/* A killed writer sends the same requests as one that has finished, so /proc must tell which. */
static void note_fate(struct file *file, pid_t writer)
{
    struct process_failure failure;
    enum process_fate fate = process_fate_of(writer, &failure);

    if (fate == PROCESS_FAILING)
        taint(file, failure.string);
    else if (fate == PROCESS_HIDDEN)
        handle_note_hidden_exit(file->handle);
}

/*
 * A killed process and its descriptors may be gone from /proc, so its file is left for RELEASE. The
 * search of /proc may wait for a child's FLUSH, so meanwhile this request must not be abandoned,
 * which would give it a ticket that the FLUSH waits for.
 */
static bool is_last_close(struct file *file, pid_t thread)
{
    waiter_set_exempt(true);
    bool is_last =
        !waiter_is_abandoned() && writers_are_done(&file->writers, thread, file->node->inode);
    waiter_set_exempt(false);
    return is_last;
}

static int flush_file(struct opened *opened, fuse_req_t request)
{
    struct file *file = (struct file *)opened;
    pid_t thread = request_thread(request);

    if (writers_note_close(&file->writers, thread))
        note_fate(file, thread);
    if (!handle_has_work(file->handle))
        return 0;

    request_wait_and_yield(request, file->node->table);
    bool has_unpersisted_bytes = atomic_exchange(&file->has_unpersisted_bytes, false);
    if (is_last_close(file, thread))
        return handle_finish(file->handle);
    return has_unpersisted_bytes ? handle_persist(file->handle) : 0;
}

static int sync_file(struct opened *opened, fuse_req_t request)
{
    (void)request;
    session_yield_leader();
    return handle_sync(((struct file *)opened)->handle);
}

static bool file_has_work(struct opened *opened)
{
    return handle_has_work(((struct file *)opened)->handle);
}

/* An appender's complete records are applied first, as streaming would soon have done. */
static void abandon_file(struct opened *opened, const char *why)
{
    struct handle *handle = ((struct file *)opened)->handle;

    handle_sync(handle);
    handle_taint(handle, why);
}

static void close_file(struct opened *opened, struct fs *fs)
{
    struct file *file = (struct file *)opened;

    (void)fs;
    handle_close(file->handle);
    writers_release(&file->writers);
    memory_free(file);
}

static const struct opened_methods reading = {
    .read = read_file,
    .has_work = file_has_work,
    .close = close_file,
};

static const struct opened_methods writing = {
    .read = read_file,
    .write = write_file,
    .flush = flush_file,
    .sync = sync_file,
    .has_work = file_has_work,
    .abandon = abandon_file,
    .close = close_file,
};

static void register_file(struct file *file, fuse_req_t request, struct fuse_file_info *info)
{
    file->opened.methods = (info->flags & O_ACCMODE) == O_RDONLY ? &reading : &writing;
    writers_init(&file->writers, request_thread(request));
    opened_add(request_fs(request), &file->opened, info);
    /* A delivery changes files behind the kernel's back, and each write must name its writer. */
    info->direct_io = true;
}

static int wait_to_open(fuse_req_t request, struct table *table, int flags)
{
    /* An appender's truncation commits at once. */
    bool commits = (flags & O_APPEND) && (flags & O_TRUNC);

    return commits ? request_wait_and_yield(request, table) : request_wait(request, table);
}

int open_file(fuse_req_t request, struct node *node, struct fuse_file_info *info)
{
    struct caller caller = request_caller(request);
    struct file *file = memory_zeroed(1, sizeof *file);

    if (!file)
        return ENOMEM;

    int code = wait_to_open(request, node->table, info->flags);
    if (!code)
        code = handle_open(node->table, node->number, info->flags, &caller, &file->handle);
    if (code) {
        memory_free(file);
        /* It was removed after its lookup. On ESTALE the kernel looks again, and may create it. */
        return code == ENOENT && !table_is_dropped(node->table) ? ESTALE : code;
    }
    file->node = node;
    register_file(file, request, info);
    return 0;
}

static int create_handle(fuse_req_t request, struct node *directory, const char *name, mode_t mode,
                         int flags, struct handle **handle, struct attributes *made)
{
    struct caller creator = request_caller(request);
    struct file_place place = {directory->number, name};

    if (schema_reveal(request, directory, name))
        flags = (flags & ~O_EXCL) | O_TRUNC;
    return handle_create(directory->table, place, mode, flags, &creator, handle, made);
}

int create_file(fuse_req_t request, struct node *directory, const char *name, mode_t mode,
                struct fuse_file_info *info, struct attributes *made, struct node **node)
{
    struct fs *fs = request_fs(request);
    struct file *file = memory_zeroed(1, sizeof *file);

    if (!file)
        return ENOMEM;

    int code = wait_to_open(request, directory->table, info->flags);
    if (!code)
        code = create_handle(request, directory, name, mode, info->flags, &file->handle, made);
    if (!code)
        code = nodes_add_file(&fs->nodes, directory->table, made, &file->node);
    if (code) {
        if (file->handle) {
            session_yield_leader();
            handle_close(file->handle);
        }
        memory_free(file);
        return code;
    }
    *node = file->node;
    register_file(file, request, info);
    return 0;
}

int resize_file(fuse_req_t request, struct node *node, struct fuse_file_info *info, uint64_t size)
{
    struct caller caller = request_caller(request);

    if (!info)
        return file_resize(node->table, node->number, size, &caller);

    struct file *file = (struct file *)opened_of(info);
    int code = note_write(file, request);
    if (!code)
        code = handle_resize(file->handle, size);
    file->has_unpersisted_bytes = true;
    return code;
}

/* Sets the size, as asked, but reserves no space: a full disk shows at the write. */
void serve_fallocate(fuse_req_t request, fuse_ino_t id, int mode, off_t offset, off_t length,
                     struct fuse_file_info *info)
{
    struct node *node = request_node(request, id);
    uint64_t end = (uint64_t)offset + (uint64_t)length;
    struct attributes now;

    if (node->kind != NODE_FILE || (mode & ~FALLOC_FL_KEEP_SIZE)) {
        request_reply(request, EOPNOTSUPP);
        return;
    }
    session_yield_leader();

    int code = file_stat(node->table, node->number, &now);
    if (!code && mode == 0 && end > now.size)
        code = resize_file(request, node, info, end);
    request_reply(request, code);
}
