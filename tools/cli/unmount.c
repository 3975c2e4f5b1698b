#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "command.h"
#include "mounts.h"

/* A hook may be reading the mount for a moment. */
#define BUSY_TIMEOUT (CLOCK_SECOND / 2)
#define CLOSING_TIMEOUT (120 * CLOCK_SECOND)

enum {
    BUSY_RETRY_MILLISECONDS = 50,
    CLOSING_RETRY_MILLISECONDS = 1,
    PROCESSES_NAMED_MAX = 5,
};

/* How one process uses the mount. */
struct use {
    const char *mountpoint;
    int process; /* its directory in /proc */
    char path[PATH_MAX];
};

static bool link_is_within(struct use *use, int directory, const char *name)
{
    ssize_t size = readlinkat(directory, name, use->path, sizeof use->path - 1);

    use->path[size < 0 ? 0 : size] = '\0';
    return size > 0 && path_is_within(use->path, use->mountpoint);
}

static bool any_link_is_within(struct use *use, const char *folder)
{
    int fd = openat(use->process, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *links = fd < 0 ? NULL : fdopendir(fd);

    if (!links) {
        close(fd);
        return false;
    }
    const struct dirent *link = readdir(links);
    while (link && !link_is_within(use, fd, link->d_name))
        link = readdir(links);
    closedir(links);
    return link != NULL;
}

static void add_command(const struct use *use, struct buffer *out)
{
    char command[32] = "";
    int fd = openat(use->process, "comm", O_RDONLY | O_CLOEXEC);

    if (fd >= 0 && read(fd, command, sizeof command - 1) > 0)
        buffer_add(out, command, strcspn(command, "\n"));
    close(fd);
}

static void add_use(const struct use *use, const char *pid, bool is_open, struct buffer *out)
{
    struct slice path = slice_of(use->path);

    /* The kernel adds this suffix to the path of a view that has a newer version. */
    if (slice_ends_with(path, " (deleted)"))
        path.size -= strlen(" (deleted)");
    if (path.size > strlen(use->mountpoint))
        path = slice_after(path, strlen(use->mountpoint) + 1);
    if (out->size > 0)
        buffer_add_string(out, ", ");
    add_command(use, out);
    buffer_printf(out, " (pid %s) %s %.*s%s", pid, is_open ? "has" : "is in", (int)path.size,
                  path.data, is_open ? " open" : "");
}

/* Adds words like "tail (pid 12) has t/audit.csv open". Nothing if /proc shows no such process. */
static void describe_users(const char *mountpoint, struct buffer *out)
{
    DIR *processes = opendir("/proc");
    struct use use = {.mountpoint = mountpoint};
    size_t count = 0;

    if (!processes)
        return;
    for (const struct dirent *entry = readdir(processes); entry; entry = readdir(processes)) {
        if (!char_is_digit(entry->d_name[0]))
            continue;
        use.process = openat(dirfd(processes), entry->d_name, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (use.process < 0)
            continue;

        bool is_open = any_link_is_within(&use, "fd") || any_link_is_within(&use, "map_files");
        if ((is_open || link_is_within(&use, use.process, "cwd")) && count++ < PROCESSES_NAMED_MAX)
            add_use(&use, entry->d_name, is_open, out);
        close(use.process);
    }
    closedir(processes);
    if (count > PROCESSES_NAMED_MAX)
        buffer_printf(out, ", and %zu more", count - PROCESSES_NAMED_MAX);
}

static int remove_or_say_why(const char *mountpoint, enum mount_state state)
{
    uint64_t deadline = clock_steady() + BUSY_TIMEOUT;
    struct buffer users = {0};
    int code = mount_remove(mountpoint, state);

    while (code == EBUSY && clock_steady() < deadline) {
        poll(NULL, 0, BUSY_RETRY_MILLISECONDS);
        code = mount_remove(mountpoint, state);
    }
    if (code == EBUSY)
        describe_users(mountpoint, &users);
    if (users.size > 0)
        error_format("%s is busy: %s", mountpoint, buffer_string(&users));
    buffer_release(&users);
    return code;
}

/* Whether the daemon that served the mountpoint still has its store. */
static bool is_still_open(const char *store, const char *mountpoint)
{
    struct buffer recorded = {0};
    bool in_use = false;
    bool is_open = store_find_mount(store, &in_use, &recorded) == 0 && in_use &&
                   slice_equal(buffer_slice(&recorded), slice_of(mountpoint));

    buffer_release(&recorded);
    return is_open;
}

static int wait_until_closed(const char *store, const char *mountpoint)
{
    uint64_t deadline = clock_steady() + CLOSING_TIMEOUT;
    char successor[PATH_MAX];

    while (is_still_open(store, mountpoint) && !mount_of_store(store, successor)) {
        if (clock_steady() > deadline)
            return error_set(EBUSY,
                             "%s is unmounted, but the store %s is still open; "
                             "is there a bind mount of it, or a container that shares it?",
                             mountpoint, store);
        poll(NULL, 0, CLOSING_RETRY_MILLISECONDS);
    }
    return 0;
}

static int unmount(const char *path)
{
    char mountpoint[PATH_MAX];
    char store[PATH_MAX];
    int code = path_resolve(path, mountpoint);

    if (code)
        return code;
    enum mount_state state = mount_inspect(mountpoint, store);
    if (state == MOUNT_ABSENT)
        return error_set(EINVAL, "%s is not an upsertfs mountpoint", path);
    if (chdir("/") < 0)
        return error_system("cannot leave the current directory");

    /* Unmounting would lose a RELEASE that the kernel has not yet sent to the daemon. */
    if (state == MOUNT_LIVE)
        mount_sync(mountpoint);
    code = remove_or_say_why(mountpoint, state);
    return code ? code : wait_until_closed(store, mountpoint);
}

static enum exit_status run(const struct invocation *invocation)
{
    return conclude(unmount(invocation->operands[0]));
}

const struct verb unmount_verb = {
    .name = "unmount",
    .operands = {"MOUNTPOINT"},
    .summary = "unmount, and wait until the store is closed",
    .details = "Unmounts, and returns when every closed file is committed and the store is\n"
               "closed. If the mount is busy, names the processes that use it. Also clears a\n"
               "mount whose daemon has died.",
    .example = "upsertfs unmount ~/tables",
    .run = run,
};
