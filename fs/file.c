#include "file.h"

#include <errno.h>
#include <fcntl.h>

#include "attributes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "lookup.h"
#include "writers.h"

struct file {
    struct opened opened;
    struct writers writers;
    atomic_bool has_unpersisted_bytes;
};

static int read_file(struct opened *opened, fuse_req_t request, char *into, size_t size,
                     uint64_t offset, size_t *got)
{
    (void)request;
    session_yield_leader();
    return handle_read(opened->handle, into, size, offset, got);
}

static void taint(struct file *file, const char *why)
{
    session_yield_leader();
    handle_taint(file->opened.handle, why);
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
    if (!handle_is_ready(opened->handle, offset))
        session_yield_leader();
    code = handle_write(opened->handle, data.data, data.size, offset);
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
        handle_note_hidden_exit(file->opened.handle);
}

/*
 * A killed process and its descriptors may be gone from /proc, so its file is left for RELEASE. The
 * search of /proc may wait for a child's FLUSH, so meanwhile this request must not be abandoned,
 * which would give it a ticket that the FLUSH waits for.
 */
static bool is_last_close(struct file *file, pid_t thread)
{
    waiter_set_exempt(true);
    bool is_last = !waiter_is_abandoned() &&
                   writers_are_done(&file->writers, thread, file->opened.node->inode);
    waiter_set_exempt(false);
    return is_last;
}

static int flush_file(struct opened *opened, fuse_req_t request)
{
    struct file *file = (struct file *)opened;
    pid_t thread = request_thread(request);

    if (writers_note_close(&file->writers, thread))
        note_fate(file, thread);
    if (!handle_has_work(opened->handle))
        return 0;

    request_wait_and_yield(request, opened->node->table);
    bool has_unpersisted_bytes = atomic_exchange(&file->has_unpersisted_bytes, false);
    if (is_last_close(file, thread))
        return handle_finish(opened->handle);
    return has_unpersisted_bytes ? handle_persist(opened->handle) : 0;
}

static void close_file(struct opened *opened)
{
    handle_close(opened->handle);
    writers_release(&((struct file *)opened)->writers);
}

static int wait_to_open(fuse_req_t request, struct table *table, int flags)
{
    /* An appender's truncation commits at once. */
    bool commits = (flags & O_APPEND) && (flags & O_TRUNC);

    return commits ? request_wait_and_yield(request, table) : request_wait(request, table);
}

/* Call it once, before the file is opened. */
static struct caller note_opener(struct file *file, fuse_req_t request)
{
    struct caller caller = request_caller(request);

    writers_init(&file->writers, request_thread(request));
    caller.process = file->writers.opener;
    return caller;
}

static int open_file(struct opened *opened, fuse_req_t request, int flags)
{
    struct file *file = (struct file *)opened;
    struct table *table = opened->node->table;
    const struct caller caller = note_opener(file, request);

    /* Opening a file to write may have to wait for a commit of what it held before. */
    int code = (flags & O_ACCMODE) == O_RDONLY ? request_wait(request, table)
                                               : request_wait_and_yield(request, table);
    if (!code)
        code = handle_open(table, opened->node->number, flags, &caller, &opened->handle);
    /* It was removed after its lookup. On ESTALE the kernel looks again, and may create it. */
    return code == ENOENT && !table_is_dropped(table) ? ESTALE : code;
}

static const struct opened_type reading = {sizeof(struct file), open_file, .read = read_file,
                                           .close = close_file};

static const struct opened_type writing = {
    .size = sizeof(struct file),
    .open = open_file,
    .read = read_file,
    .write = write_file,
    .flush = flush_file,
    .close = close_file,
};

const struct opened_type *file_type(int flags)
{
    return (flags & O_ACCMODE) == O_RDONLY ? &reading : &writing;
}

static int create_file(struct file *file, fuse_req_t request, struct node *directory,
                       const char *name, mode_t mode, int flags, struct attributes *made)
{
    const struct caller creator = note_opener(file, request);
    struct file_place place = {directory->number, name};

    int code = wait_to_open(request, directory->table, flags);
    if (!code && schema_reveal(request, directory, name))
        flags = (flags & ~O_EXCL) | O_TRUNC;
    if (!code)
        code = handle_create(directory->table, place, mode, flags, &creator, &file->opened.handle,
                             made);
    if (!code)
        code = nodes_add_file(&file->opened.fs->nodes, directory->table, directory, made,
                              &file->opened.node);
    if (code && file->opened.handle) {
        session_yield_leader();
        handle_close(file->opened.handle);
    }
    return code;
}

void serve_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                  struct fuse_file_info *info)
{
    struct fs *fs = request_fs(request);
    struct node *directory = request_node(request, parent);
    struct file *file = (struct file *)opened_new(fs, file_type(info->flags), NULL);
    struct attributes made;
    int code = directory->kind != NODE_DIRECTORY ? EACCES : file ? 0 : ENOMEM;

    if (!code)
        code = create_file(file, request, directory, name, mode, info->flags, &made);
    if (code) {
        memory_free(file);
        request_reply(request, code);
        return;
    }
    struct node *node = file->opened.node;
    struct fuse_entry_param entry = attributes_entry(node, &made);
    opened_add(&file->opened, info);
    if (fuse_reply_create(request, &entry, info) == -ENOENT) {
        opened_cancel(&file->opened);
        nodes_forget(&fs->nodes, node, 1);
    }
}

/* `info` is NULL for truncate(2), which goes by name. */
static int resize_file(fuse_req_t request, struct node *node, struct fuse_file_info *info,
                       uint64_t size)
{
    struct caller caller = request_caller(request);

    if (!info) {
        caller.process = process_of(request_thread(request));
        return file_resize(node->table, node->number, size, &caller);
    }

    struct file *file = (struct file *)opened_of(info);
    int code = note_write(file, request);
    if (!code)
        code = handle_resize(file->opened.handle, size);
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

static int change(struct fs *fs, struct node *node, const struct stat *wanted, int asked)
{
    struct attributes values = {
        .mode = wanted->st_mode,
        .uid = wanted->st_uid,
        .gid = wanted->st_gid,
        .mtime = wanted->st_mtim,
    };
    unsigned which = 0;

    if (asked & FUSE_SET_ATTR_MODE)
        which |= CHANGE_MODE;
    if (asked & FUSE_SET_ATTR_UID)
        which |= CHANGE_UID;
    if (asked & FUSE_SET_ATTR_GID)
        which |= CHANGE_GID;
    /* A change of size sets the time by itself. */
    if ((asked & FUSE_SET_ATTR_MTIME) && !(asked & FUSE_SET_ATTR_SIZE))
        which |= CHANGE_MTIME;
    if (asked & FUSE_SET_ATTR_MTIME_NOW)
        clock_gettime(CLOCK_REALTIME, &values.mtime);

    if (!which)
        return 0;
    if (node->kind == NODE_ROOT)
        return store_change(fs->store, which, &values);
    return file_change(node->table, node->number, which, &values);
}

/* Truncating `control` is part of writing to it, and changes nothing. */
static int change_view(const struct node *node, int asked)
{
    int access = FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID;

    return node->kind == NODE_CONTROL && !(asked & access) ? 0 : EACCES;
}

void serve_setattr(fuse_req_t request, fuse_ino_t id, struct stat *wanted, int which,
                   struct fuse_file_info *info)
{
    struct fs *fs = request_fs(request);
    struct node *node = request_node(request, id);
    int code = 0;

    if (node->kind == NODE_FILE)
        code = request_wait(request, node->table);
    session_yield_leader();

    if (node_is_view(node)) {
        code = change_view(node, which);
    } else if (!code) {
        if (which & FUSE_SET_ATTR_SIZE)
            code = resize_file(request, node, info, (uint64_t)wanted->st_size);
        if (!code)
            code = change(fs, node, wanted, which);
    }
    if (code)
        request_reply(request, code);
    else
        attributes_reply(request, node);
}
