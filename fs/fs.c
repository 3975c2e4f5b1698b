#include "fs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "attributes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "file.h"
#include "lookup.h"
#include "names.h"
#include "opened.h"
#include "process.h"
#include "prune.h"

enum {
    /* With this many outstanding, the kernel holds RELEASEs back, and lookups overtake them. */
    BACKGROUND_REQUESTS_MAX = 65535,
    READ_AHEAD_KIB = 4096,
    SWEEP_MILLISECONDS = 500,
    CLOSING_POLL_MILLISECONDS = 10,
};

/* At shutdown: the longest pause between writes, and the longest total wait for writers. */
#define WRITER_PAUSE_MAX (CLOCK_SECOND / 2)
#define WRITER_GRACE (10 * CLOCK_SECOND)

static void serve_init(void *context, struct fuse_conn_info *connection)
{
    struct fs *fs = context;
    unsigned wanted = FUSE_CAP_ASYNC_READ | FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_PARALLEL_DIROPS;

    connection->want = connection->capable & wanted;
    connection->max_read = fs->options.max_read;
    connection->max_write = SESSION_TRANSFER_MAX;
    connection->max_background = BACKGROUND_REQUESTS_MAX;
    connection->congestion_threshold = BACKGROUND_REQUESTS_MAX;
}

/* The rest give ENOSYS, which the kernel remembers: it stops asking for xattrs at every write. */
static const struct fuse_lowlevel_ops handlers = {
    .init = serve_init,
    .lookup = serve_lookup,
    .forget = serve_forget,
    .getattr = serve_getattr,
    .setattr = serve_setattr,
    .statfs = serve_statfs,
    .readlink = serve_readlink,
    .create = serve_create,
    .mkdir = serve_mkdir,
    .mknod = serve_mknod,
    .symlink = serve_symlink,
    .link = serve_link,
    .unlink = serve_unlink,
    .rmdir = serve_rmdir,
    .rename = serve_rename,
    .open = serve_open,
    .read = serve_read,
    .write = serve_write,
    .fallocate = serve_fallocate,
    .flush = serve_flush,
    .fsync = serve_fsync,
    .release = serve_release,
    .opendir = serve_open,
    .readdir = serve_read,
    .fsyncdir = serve_fsync,
    .releasedir = serve_release,
};

/* libfuse gives the cause of a failure only to its log. This makes it the error message. */
__attribute__((format(printf, 2, 0))) static void keep_message(enum fuse_log_level level,
                                                               const char *format, va_list values)
{
    char message[ERROR_MESSAGE_MAX];

    if (level == FUSE_LOG_DEBUG) {
        vfprintf(stderr, format, values);
        return;
    }
    vsnprintf(message, sizeof message, format, values);
    error_format("%.*s", (int)strcspn(message, "\n"), message);
}

static void add_mount_options(struct buffer *out, const struct fs_options *options)
{
    buffer_add_string(out, "-odefault_permissions,subtype=upsertfs,fsname=");
    for (const char *at = options->source; *at; at++) {
        if (*at == ',' || *at == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, *at);
    }
    if (options->max_read)
        buffer_printf(out, ",max_read=%u", options->max_read);
    if (options->fuse_options[0])
        buffer_printf(out, ",%s", options->fuse_options);
}

static int start_libfuse(struct fs *fs)
{
    struct buffer options = {0};

    add_mount_options(&options, &fs->options);
    char *words[] = {"upsertfs", (char *)buffer_string(&options)};
    struct fuse_args arguments = FUSE_ARGS_INIT(COUNT_OF(words), words);
    int code = buffer_status(&options);

    if (!code) {
        fuse_set_log_func(keep_message);
        fs->fuse = fuse_session_new(&arguments, &handlers, sizeof handlers, fs);
        code = fs->fuse ? 0 : EINVAL;
    }
    fuse_opt_free_args(&arguments);
    buffer_release(&options);
    return code;
}

int fs_new(struct fs **made, const struct fs_options *options)
{
    struct fs *fs = memory_zeroed(1, sizeof *fs);

    if (!fs)
        return ENOMEM;
    fs->options = *options;
    fs->sees_processes = process_table_is_ours();
    fs->waiters = (struct waiters){&fs->nodes, &fs->barrier};

    int code = nodes_init(&fs->nodes);
    if (!code)
        code = start_libfuse(fs);
    if (code)
        fs_destroy(fs);
    else
        *made = fs;
    return code;
}

/* The st_dev of what is at a path, or 0. It sends no request, so no daemon need be serving. */
static dev_t device_at(const char *path)
{
    struct statx root;

    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, &root) < 0)
        return 0;
    return makedev(root.stx_dev_major, root.stx_dev_minor);
}

/* INIT can only lower the mount's read-ahead. Root can raise it, for reads of 1 MiB at a time. */
static void raise_read_ahead(dev_t device)
{
    char path[80];

    snprintf(path, sizeof path, "/sys/class/bdi/%u:%u/read_ahead_kb", major(device), minor(device));

    int setting = open(path, O_WRONLY | O_CLOEXEC);
    if (setting >= 0) {
        dprintf(setting, "%d\n", READ_AHEAD_KIB);
        close(setting);
    }
}

static void on_yield_leader(void *waiters, const void *message)
{
    waiter_enter(waiters, message);
}

static void on_return(void *waiters)
{
    (void)waiters;
    waiter_leave();
}

int fs_mount(struct fs *fs, struct store *store, const char *mountpoint)
{
    fs->store = store;
    error_format("fusermount3 refused");
    if (fuse_session_mount(fs->fuse, mountpoint) != 0)
        return error_prefix(EIO, "cannot mount on %s: ", slice_escape(slice_of(mountpoint)).string);
    fs->mountpoint = mountpoint;
    fs->device = device_at(mountpoint);

    int code = session_start(&fs->session, fs->fuse,
                             (struct session_hooks){on_yield_leader, on_return, &fs->waiters});
    if (!code && fs->sees_processes)
        code = waiters_start(&fs->waiters, fuse_session_fd(fs->fuse));
    if (!code)
        raise_read_ahead(fs->device);
    return code;
}

/* No file can be opened from here on, and one that is being written has the time to be closed. */
static void let_writers_finish(struct fs *fs)
{
    uint64_t deadline = clock_steady() + WRITER_GRACE;

    fs->is_closing = true;
    while (opened_list_has_writers(&fs->opened) && clock_steady() < deadline &&
           clock_steady() < fs->last_write + WRITER_PAUSE_MAX)
        poll(NULL, 0, CLOSING_POLL_MILLISECONDS);
}

void fs_serve(struct fs *fs, int stop)
{
    struct pollfd ends[] = {{session_end_signal(fs->session), POLLIN, 0}, {stop, POLLIN, 0}};

    while (poll(ends, COUNT_OF(ends), SWEEP_MILLISECONDS) <= 0) {
        nodes_sweep(&fs->nodes);
        nodes_prune(&fs->nodes, fuse_session_fd(fs->fuse));
    }
    if (!ends[0].revents)
        let_writers_finish(fs);
    session_stop(fs->session);
    fs->session = NULL;
}

/*
 * Ends the connection to the kernel, and leaves libfuse a descriptor that polls as an error: a pipe
 * with no reader. That is its sign that the filesystem has been unmounted already.
 */
static bool disconnect(struct fs *fs)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    close(ends[0]);
    bool is_replaced = dup3(ends[1], fuse_session_fd(fs->fuse), O_CLOEXEC) >= 0;
    close(ends[1]);
    return is_replaced;
}

/*
 * libfuse unmounts by path. But after `umount -l`, or under a later mount, the path leads to
 * another filesystem, and then libfuse must only free what it has.
 */
static void unmount(struct fs *fs)
{
    bool is_in_place = !fs->device || device_at(fs->mountpoint) == fs->device;

    if (is_in_place || disconnect(fs))
        fuse_session_unmount(fs->fuse);
}

void fs_destroy(struct fs *fs)
{
    if (fs->session)
        session_stop(fs->session);
    waiters_stop(&fs->waiters);
    if (fs->mountpoint)
        unmount(fs);
    if (fs->fuse)
        fuse_session_destroy(fs->fuse);
    opened_close_all(fs);
    nodes_release(&fs->nodes);
    memory_free(fs);
}
