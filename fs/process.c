#include "process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATH_SIZE = 64,
    TEXT_SIZE = 2048,
    STAT_EXIT_CODE_FIELD = 52,
    /* A family larger than this is not searched, and so may hold anything. */
    FAMILY_MAX = 256,
};

struct family {
    pid_t members[FAMILY_MAX];
    size_t count;
};

/* Reads the start of a file as a string. Returns its length, or -1 with errno set. */
static ssize_t read_start(int directory, const char *path, char text[static TEXT_SIZE])
{
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return -1;

    ssize_t size = read(fd, text, TEXT_SIZE - 1);
    int cause = errno;
    close(fd);
    errno = cause;
    text[size < 0 ? 0 : size] = '\0';
    return size;
}

static bool read_about(pid_t thread, const char *name, char text[static TEXT_SIZE])
{
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/%s", thread, name);
    return read_start(AT_FDCWD, path, text) > 0;
}

static DIR *list_about(pid_t thread, const char *name)
{
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/%s", thread, name);
    return opendir(path);
}

/* The next entry that is named by a number. At the end, errno is 0 unless the listing failed. */
static const char *next_number(DIR *directory)
{
    for (;;) {
        errno = 0;

        const struct dirent *entry = readdir(directory);
        if (!entry || entry->d_name[0] != '.')
            return entry ? entry->d_name : NULL;
    }
}

/* Whether the last call failed only because what it asked about is no more. */
static bool has_gone(void)
{
    return errno == ENOENT || errno == ESRCH;
}

static bool find_number(const char *text, const char *label, int base, uint64_t *number)
{
    const char *found = strstr(text, label);

    if (found)
        *number = strtoull(found + strlen(label), NULL, base);
    return found != NULL;
}

bool process_table_is_ours(void)
{
    char target[PATH_SIZE] = "";

    return readlink("/proc/self", target, sizeof target - 1) > 0 &&
           strtol(target, NULL, 10) == getpid();
}

pid_t process_of(pid_t thread)
{
    char status[TEXT_SIZE];
    uint64_t process = 0;

    /* Signal 0 is never sent. It shows, far sooner than /proc, that this is a main thread. */
    if (thread == 0 || tgkill(thread, thread, 0) == 0 || errno == EPERM)
        return thread;
    if (read_about(thread, "status", status) && find_number(status, "\nTgid:", 10, &process))
        return (pid_t)process;
    return thread;
}

bool process_exists(pid_t process)
{
    return process != 0 && (kill(process, 0) == 0 || errno == EPERM);
}

/* The wait status of a thread that is exiting; 0 if it cannot be read. */
static int read_wait_status(pid_t thread)
{
    char stat[TEXT_SIZE];

    if (!read_about(thread, "stat", stat))
        return 0;

    /* Field 2 is the command in brackets, and may hold brackets and spaces itself. */
    const char *at = strrchr(stat, ')');
    for (int field = 2; at && field < STAT_EXIT_CODE_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? (int)strtol(at, NULL, 10) : 0;
}

bool process_is_failing(pid_t thread, struct process_failure *failure)
{
    char status[TEXT_SIZE];
    uint64_t descriptors = 0;

    /* Only an exiting thread has no descriptor table. Reading `stat` during an exec would hang. */
    if (!read_about(thread, "status", status) ||
        !find_number(status, "\nFDSize:", 10, &descriptors) || descriptors != 0)
        return false;

    int wait_status = read_wait_status(thread);
    if (WIFSIGNALED(wait_status))
        snprintf(failure->string, sizeof failure->string, "was killed by signal %d",
                 WTERMSIG(wait_status));
    else
        snprintf(failure->string, sizeof failure->string, "exited with status %d",
                 WEXITSTATUS(wait_status));
    return wait_status != 0;
}

/* Another filesystem may use the same inode number, which errs on the safe side. */
static bool descriptor_may_hold(int fdinfo, const char *descriptor, uint64_t inode)
{
    char info[TEXT_SIZE];
    uint64_t flags = 0;
    uint64_t its_inode = 0;

    if (read_start(fdinfo, descriptor, info) < 0)
        return !has_gone();
    if (find_number(info, "\nflags:", 8, &flags) && (flags & O_ACCMODE) == O_RDONLY)
        return false;
    return !find_number(info, "\nino:", 10, &its_inode) || its_inode == inode;
}

/* Takes the listing of a process's fdinfo, and closes it. */
static bool descriptors_may_hold(DIR *fdinfo, uint64_t inode)
{
    const char *descriptor = next_number(fdinfo);

    while (descriptor && !descriptor_may_hold(dirfd(fdinfo), descriptor, inode))
        descriptor = next_number(fdinfo);

    bool may_hold = descriptor || (errno && !has_gone());
    closedir(fdinfo);
    return may_hold;
}

static bool add_children_of_thread(struct family *family, int tasks, const char *thread)
{
    char path[PATH_SIZE];
    char children[TEXT_SIZE];
    char *end = children;

    snprintf(path, sizeof path, "%.20s/children", thread);
    ssize_t size = read_start(tasks, path, children);
    if (size < 0) /* either the thread has gone, or this kernel does not list children */
        return has_gone() && faccessat(tasks, thread, F_OK, 0) < 0;
    if (size == TEXT_SIZE - 1)
        return false;
    for (long child = strtol(end, &end, 10); child > 0; child = strtol(end, &end, 10)) {
        if (family->count == FAMILY_MAX)
            return false;
        family->members[family->count++] = (pid_t)child;
    }
    return true;
}

/* False if some may have been missed. */
static bool add_children(struct family *family, pid_t parent)
{
    DIR *tasks = list_about(parent, "task");

    if (!tasks)
        return has_gone();

    const char *thread = next_number(tasks);
    while (thread && add_children_of_thread(family, dirfd(tasks), thread))
        thread = next_number(tasks);

    bool has_all = !thread && (!errno || has_gone());
    closedir(tasks);
    return has_all;
}

bool process_may_hold(pid_t thread, uint64_t inode)
{
    struct family family = {.members = {thread}, .count = 1};

    for (size_t i = 0; i < family.count; i++) {
        DIR *fdinfo = list_about(family.members[i], "fdinfo");

        /* The thread itself is waiting for an answer: if it seems gone, it is hidden. */
        if (!fdinfo && i > 0 && has_gone())
            continue;
        if (!fdinfo || descriptors_may_hold(fdinfo, inode) ||
            !add_children(&family, family.members[i]))
            return true;
    }
    return false;
}
