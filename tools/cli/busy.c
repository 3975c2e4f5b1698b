#include "busy.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mounts.h"

enum {
    PROCESSES_NAMED_MAX = 5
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

void busy_describe(const char *mountpoint, struct buffer *out)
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
