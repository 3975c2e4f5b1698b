#include "mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define STORE_PATIENCE (10 * CLOCK_SECOND)

enum {
    RETRY_MILLISECONDS = 5
};

int path_resolve(const char *path, char resolved[static PATH_MAX])
{
    char copy[PATH_MAX];
    size_t size = strlen(path);

    /* A final slash would have realpath ask a dead mount whether it is a directory. */
    while (size > 1 && path[size - 1] == '/')
        size--;
    if (size >= sizeof copy)
        return error_prefix(error_plain(ENAMETOOLONG), "%s: ", text_show(text_of(path)).string);
    snprintf(copy, sizeof copy, "%.*s", (int)size, path);
    if (realpath(copy, resolved))
        return 0;
    if (errno != ENOENT)
        return error_system("%s", path);

    char *slash = strrchr(copy, '/');
    if (slash)
        *slash = '\0';
    if (!realpath(!slash ? "." : slash == copy ? "/" : copy, resolved))
        return error_system("%s", path);

    size = strcmp(resolved, "/") == 0 ? 0 : strlen(resolved);
    int added = snprintf(resolved + size, PATH_MAX - size, "/%s", slash ? slash + 1 : copy);
    if (size + (size_t)added >= PATH_MAX)
        return error_prefix(error_plain(ENAMETOOLONG), "%s: ", text_show(text_of(path)).string);
    return 0;
}

bool path_is_within(const char *path, const char *directory)
{
    size_t size = strcmp(directory, "/") == 0 ? 0 : strlen(directory);

    return strncmp(path, directory, size) == 0 && (path[size] == '\0' || path[size] == '/');
}

enum mount_state mount_inspect(const char *mountpoint, char store[static PATH_MAX])
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    char line[4 * PATH_MAX];
    struct mntent entry;
    struct statfs space;
    bool is_ours = false;

    if (!table)
        return MOUNT_ABSENT;
    /* Of several mounts on one directory, the last is on top. */
    while (getmntent_r(table, &entry, line, sizeof line)) {
        if (strcmp(entry.mnt_dir, mountpoint) == 0) {
            is_ours = strcmp(entry.mnt_type, "fuse.upsertfs") == 0;
            snprintf(store, PATH_MAX, "%s", entry.mnt_fsname);
        }
    }
    endmntent(table);

    if (!is_ours)
        return MOUNT_ABSENT;
    /* Unlike stat, statfs is never answered from a cache. */
    if (statfs(mountpoint, &space) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
        return MOUNT_DEAD;
    return MOUNT_LIVE;
}

bool mount_of_store(const char *store, char mountpoint[static PATH_MAX])
{
    struct buffer recorded = {0};
    char resolved[PATH_MAX];
    char mounted[PATH_MAX];
    bool in_use = false;
    bool found = store_find_mount(store, &in_use, &recorded) == 0 && in_use && recorded.size > 0;

    snprintf(mountpoint, PATH_MAX, "%s", buffer_string(&recorded));
    buffer_release(&recorded);
    return found && path_resolve(store, resolved) == 0 &&
           mount_inspect(mountpoint, mounted) == MOUNT_LIVE && strcmp(mounted, resolved) == 0;
}

void mount_settle(const char *mountpoint)
{
    int root = open(mountpoint, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (root >= 0) {
        fsync(root);
        close(root);
    }
}

void mount_settle_store(const char *store)
{
    char mountpoint[PATH_MAX];

    if (mount_of_store(store, mountpoint))
        mount_settle(mountpoint);
}

/* Users other than root unmount through a set-uid helper. */
static int run_fusermount(const char *mountpoint, const char *flags)
{
    char *words[] = {"fusermount3", (char *)flags, "--", (char *)mountpoint, NULL};
    pid_t helper = 0;
    int status = 0;
    int code = posix_spawnp(&helper, words[0], NULL, NULL, words, environ);

    if (code)
        return error_prefix(error_plain(code), "cannot run fusermount3: ");
    if (waitpid(helper, &status, 0) < 0 || status != 0)
        return error_set(EBUSY, "cannot unmount %s: it is busy, or another user's", mountpoint);
    return 0;
}

int mount_remove(const char *mountpoint, enum mount_state state)
{
    if (umount2(mountpoint, UMOUNT_NOFOLLOW | (state == MOUNT_DEAD ? MNT_DETACH : 0)) == 0)
        return 0;
    if (errno == EPERM)
        return run_fusermount(mountpoint, state == MOUNT_DEAD ? "-uqz" : "-uq");
    return error_system("cannot unmount %s", mountpoint);
}

int store_open_patiently(struct store **store, const char *path,
                         const struct store_options *options)
{
    uint64_t deadline = clock_steady() + STORE_PATIENCE;
    char mountpoint[PATH_MAX];

    for (;;) {
        int code = store_open(store, path, options);

        if (code != EBUSY || clock_steady() > deadline)
            return code;
        if (mount_of_store(path, mountpoint))
            return error_set(EBUSY, "the store %s is in use: it is mounted on %s", path,
                             mountpoint);
        poll(NULL, 0, RETRY_MILLISECONDS);
    }
}
