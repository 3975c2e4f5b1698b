#include "mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define MOUNT_TABLE "/proc/self/mounts"
#define MOUNT_TYPE "fuse.upsertfs"
#define STORE_OPEN_TIMEOUT (10 * CLOCK_SECOND)

enum {
    RETRY_MILLISECONDS = 5,
};

int path_resolve(const char *path, char resolved[static PATH_MAX])
{
    char copy[PATH_MAX];
    size_t size = strlen(path);

    /* A final slash would have realpath ask a dead mount whether it is a directory. */
    while (size > 1 && path[size - 1] == '/')
        size--;
    if (size >= sizeof copy)
        return error_prefix(error_plain(ENAMETOOLONG), "%s: ", slice_escape(slice_of(path)).string);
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
        return error_prefix(error_plain(ENAMETOOLONG), "%s: ", slice_escape(slice_of(path)).string);
    return 0;
}

bool path_is_within(const char *path, const char *directory)
{
    size_t size = strcmp(directory, "/") == 0 ? 0 : strlen(directory);

    return strncmp(path, directory, size) == 0 && (path[size] == '\0' || path[size] == '/');
}

/* The mount table, read a line at a time. */
struct mount_table {
    FILE *file;
    char *line;
    size_t capacity;
};

/* The kernel writes some bytes as a backslash and three octal digits, such as \040 for a space. */
static char *unescape(char *field)
{
    char *to = field;

    for (const char *from = field; *from; to++) {
        if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return field;
}

/* Not getmntent, which leaves \043 for # as it is. The entry lasts until the next call. */
static bool mount_table_next(struct mount_table *table, struct mntent *entry)
{
    char **fields[] = {&entry->mnt_fsname, &entry->mnt_dir, &entry->mnt_type, &entry->mnt_opts};

    if (getline(&table->line, &table->capacity, table->file) < 0)
        return false;

    char *rest = table->line;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!rest)
            return false;
        *fields[i] = unescape(strsep(&rest, " "));
    }
    return true;
}

static void mount_table_close(struct mount_table *table)
{
    fclose(table->file);
    memory_free(table->line);
}

enum mount_state mount_inspect(const char *mountpoint, char store[static PATH_MAX])
{
    struct mount_table table = {.file = fopen(MOUNT_TABLE, "re")};
    struct mntent entry;
    struct statfs space;
    bool is_ours = false;

    if (!table.file)
        return MOUNT_ABSENT;
    /* Of several mounts on one directory, the last is on top. */
    while (mount_table_next(&table, &entry)) {
        if (strcmp(entry.mnt_dir, mountpoint) == 0) {
            is_ours = strcmp(entry.mnt_type, MOUNT_TYPE) == 0;
            snprintf(store, PATH_MAX, "%s", entry.mnt_fsname);
        }
    }
    mount_table_close(&table);

    if (!is_ours)
        return MOUNT_ABSENT;
    /* Unlike stat, statfs is never answered from a cache. */
    if (statfs(mountpoint, &space) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
        return MOUNT_DEAD;
    return MOUNT_LIVE;
}

/* Any user can name any store as a mount's source, so only root and its owner are believed. */
static bool is_mounted_by(const struct mntent *entry, uid_t owner)
{
    const char *option = hasmntopt(entry, "user_id");
    unsigned long user = option ? strtoul(option + strlen("user_id="), NULL, 10) : ULONG_MAX;

    return user == 0 || user == owner;
}

typedef bool mount_test_fn(const char *store, const char *mountpoint);

/* Finds the last of a store's mounts that passes `test`, or of them all if that is NULL. */
static bool search_mount_table(const char *store, mount_test_fn *test, struct buffer *mountpoint)
{
    struct stat directory;
    struct mount_table table = {0};
    struct mntent entry;

    if (stat(store, &directory) == 0)
        table.file = fopen(MOUNT_TABLE, "re");
    if (!table.file)
        return false;
    while (mount_table_next(&table, &entry)) {
        if (strcmp(entry.mnt_type, MOUNT_TYPE) == 0 && strcmp(entry.mnt_fsname, store) == 0 &&
            is_mounted_by(&entry, directory.st_uid) && (!test || test(store, entry.mnt_dir)))
            buffer_set(mountpoint, slice_of(entry.mnt_dir));
    }
    mount_table_close(&table);
    return mountpoint->size > 0;
}

bool mount_of_store(const char *store, char mountpoint[static PATH_MAX])
{
    struct buffer found = {0};
    char resolved[PATH_MAX];
    char mounted[PATH_MAX];
    bool in_use = false;

    if (path_resolve(store, resolved))
        return false;
    /* Some may use a mount, by allow_other, but may not read its store. */
    if (store_find_mount(store, &in_use, &found) == EACCES)
        in_use = search_mount_table(resolved, NULL, &found);
    snprintf(mountpoint, PATH_MAX, "%s", buffer_string(&found));
    buffer_release(&found);
    return in_use && mount_inspect(mountpoint, mounted) == MOUNT_LIVE &&
           strcmp(mounted, resolved) == 0;
}

/*
 * FUSE shuts even root out of another user's mount, which then looks alive. But a daemon holds its
 * store's lock for as long as the mount is there.
 */
static bool is_dead(const char *store, const char *mountpoint)
{
    struct buffer note = {0};
    char mounted[PATH_MAX];
    bool in_use = true;

    const bool is_unlocked = access(mountpoint, F_OK) < 0 && errno == EACCES &&
                             store_find_mount(store, &in_use, &note) == 0 && !in_use;
    buffer_release(&note);

    const enum mount_state state = mount_inspect(mountpoint, mounted);
    return (state == MOUNT_DEAD || (state == MOUNT_LIVE && is_unlocked)) &&
           strcmp(mounted, store) == 0;
}

bool mount_find_dead(const char *store, char mountpoint[static PATH_MAX])
{
    struct buffer found = {0};
    char resolved[PATH_MAX];
    const bool is_found =
        path_resolve(store, resolved) == 0 && search_mount_table(resolved, is_dead, &found);

    snprintf(mountpoint, PATH_MAX, "%s", buffer_string(&found));
    buffer_release(&found);
    return is_found;
}

void mount_sync(const char *mountpoint)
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
        mount_sync(mountpoint);
}

static int spawn_with_errors_to(int errors, char **words, pid_t *child)
{
    posix_spawn_file_actions_t actions;

    posix_spawn_file_actions_init(&actions);
    int code = posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    if (!code)
        code = posix_spawnp(child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return code ? error_prefix(error_plain(code), "cannot run %s: ", words[0]) : 0;
}

/* Users other than root unmount through a set-uid helper, which gives its cause only in words. */
static int run_fusermount(const char *mountpoint, const char *flags)
{
    char *words[] = {"fusermount3", (char *)flags, "--", (char *)mountpoint, NULL};
    char said[ERROR_MESSAGE_MAX] = "";
    int errors = memfd_create("fusermount3", MFD_CLOEXEC);
    pid_t helper = 0;
    int status = 0;

    if (errors < 0)
        return error_system("cannot run fusermount3");

    int code = spawn_with_errors_to(errors, words, &helper);
    if (!code && (waitpid(helper, &status, 0) < 0 || status != 0)) {
        if (pread(errors, said, sizeof said - 1, 0) <= 0)
            snprintf(said, sizeof said, "fusermount3 failed");
        code = error_set(strstr(said, strerror(EBUSY)) ? EBUSY : EPERM, "cannot unmount %s: %.*s",
                         mountpoint, (int)strcspn(said, "\n"), said);
    }
    close(errors);
    return code;
}

int mount_remove(const char *mountpoint, enum mount_state state)
{
    if (umount2(mountpoint, UMOUNT_NOFOLLOW | (state == MOUNT_DEAD ? MNT_DETACH : 0)) == 0)
        return 0;
    if (errno == EPERM)
        return run_fusermount(mountpoint, state == MOUNT_DEAD ? "-uz" : "-u");
    return error_system("cannot unmount %s", mountpoint);
}

int store_open_with_retries(struct store **store, const char *path,
                            const struct store_options *options)
{
    uint64_t deadline = clock_steady() + STORE_OPEN_TIMEOUT;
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

int mount_explain_busy(int code, const char *store)
{
    char mountpoint[PATH_MAX];

    if (code == EBUSY && mount_of_store(store, mountpoint))
        error_format("the store %s is in use: unmount %s first", store, mountpoint);
    return code;
}
