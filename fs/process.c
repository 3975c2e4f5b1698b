#include "process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/numbers.h"

enum {
    PATH_SIZE = 64,
    TEXT_SIZE = 2048,
    READ_SIZE = 4096,
    STAT_START_TIME_FIELD = 22,
    STAT_EXIT_CODE_FIELD = 52,
    CHILDREN_READS_MAX = 16,
};

/* The bit that stands for a signal in the sets that /proc shows. */
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* What /proc/N/status tells anyone who can see the thread. */
struct thread_status {
    bool is_exiting;
    bool is_alone; /* its process has no other thread, and no debugger */
    /* The signals that are pending, that end a process, and that it does not block or handle. */
    uint64_t fatal_to_thread;
    uint64_t fatal_to_process;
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

/* Sets `text` to a whole file, with a NUL after it. Sets errno if it returns false. */
static bool read_whole(int directory, const char *path, struct buffer *text)
{
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : 1;

    text->size = 0;
    while (size > 0) {
        char *room = buffer_reserve(text, READ_SIZE);

        errno = ENOMEM;
        size = room ? read(fd, room, READ_SIZE) : -1;
        if (size > 0)
            text->size += (size_t)size;
        else if (size == 0)
            *room = '\0';
    }

    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
    return size == 0;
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

/* Whether the last call failed only because the process, thread or descriptor no longer exists. */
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

bool process_is_called(pid_t thread, const char *command)
{
    char name[TEXT_SIZE];

    return read_about(thread, "comm", name) &&
           slice_equal((struct slice){name, strlen(name) - 1}, slice_of(command));
}

static uint64_t number_after(const char *text, const char *label, int base)
{
    uint64_t number = 0;

    find_number(text, label, base, &number);
    return number;
}

static bool read_status(pid_t thread, struct thread_status *status)
{
    const uint64_t harmless = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) |
                              SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) |
                              SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU);
    struct buffer text = {0};
    uint64_t descriptors = 0;
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/status", thread);
    bool is_seen =
        read_whole(AT_FDCWD, path, &text) && find_number(text.data, "\nFDSize:", 10, &descriptors);
    if (is_seen) {
        uint64_t survived = harmless | number_after(text.data, "\nSigBlk:", 16) |
                            number_after(text.data, "\nSigIgn:", 16) |
                            number_after(text.data, "\nSigCgt:", 16);

        *status = (struct thread_status){
            .is_exiting = descriptors == 0, /* only an exiting thread has no descriptor table */
            .is_alone = number_after(text.data, "\nThreads:", 10) == 1 &&
                        number_after(text.data, "\nTracerPid:", 10) == 0,
            .fatal_to_thread = number_after(text.data, "\nSigPnd:", 16) & ~survived,
            .fatal_to_process = number_after(text.data, "\nShdPnd:", 16) & ~survived,
        };
    }
    buffer_release(&text);
    return is_seen;
}

/* This waits while the process is in an exec, which may itself be waiting for a FLUSH. */
static bool read_stat_field(pid_t thread, int wanted, uint64_t *number)
{
    char stat[TEXT_SIZE];

    if (!read_about(thread, "stat", stat))
        return false;

    /* Field 2 is the command in brackets, and may hold brackets and spaces itself. */
    const char *at = strrchr(stat, ')');
    for (int field = 2; at && field < wanted; field++)
        at = strchr(at + 1, ' ');
    if (at)
        *number = strtoull(at, NULL, 10);
    return at != NULL;
}

/*
 * To a reader who may not ptrace the thread, `stat` shows an exit status of 0. The link `exe` needs
 * the same right, but says so: for an exiting thread it gives EACCES in place of ENOENT.
 */
static bool may_see_exit_status(pid_t thread)
{
    char path[PATH_SIZE];
    char target;

    snprintf(path, sizeof path, "/proc/%d/exe", thread);
    return readlink(path, &target, 1) >= 0 || errno == ENOENT;
}

/* The wait status of a thread that is exiting. False if it cannot be seen. */
static bool read_wait_status(pid_t thread, const struct thread_status *status, int *wait_status)
{
    uint64_t code = 0;

    if (may_see_exit_status(thread) && read_stat_field(thread, STAT_EXIT_CODE_FIELD, &code)) {
        *wait_status = (int)code;
        return true;
    }

    /*
     * A signal that kills a process outright is never taken off the pending set. SIGKILL in a
     * thread's own set proves nothing, since that is also how exit(0) ends the other threads.
     */
    uint64_t fatal = status->fatal_to_process | (status->fatal_to_thread & ~SIGNAL_BIT(SIGKILL));
    *wait_status = W_EXITCODE(0, ffsll((long long)fatal));
    return fatal != 0;
}

enum process_fate process_fate_of(pid_t thread, struct process_failure *failure)
{
    struct thread_status status;
    int wait_status = 0;

    if (!read_status(thread, &status) ||
        (status.is_exiting && !read_wait_status(thread, &status, &wait_status)))
        return PROCESS_HIDDEN;
    if (wait_status == 0)
        return PROCESS_WELL;
    if (WIFSIGNALED(wait_status))
        snprintf(failure->string, sizeof failure->string, "was killed by signal %d",
                 WTERMSIG(wait_status));
    else
        snprintf(failure->string, sizeof failure->string, "exited with status %d",
                 WEXITSTATUS(wait_status));
    return PROCESS_FAILING;
}

bool process_is_being_killed(pid_t thread)
{
    struct thread_status status;
    int wait_status = 0;

    if (!read_status(thread, &status))
        return false;
    if (status.is_exiting)
        return read_wait_status(thread, &status, &wait_status) && WIFSIGNALED(wait_status);

    /*
     * The kernel turns most fatal signals into SIGKILL for every thread, but not if they dump core
     * or if another signal was pending. Such a signal is certain to kill only if there is no other
     * thread or debugger to catch it.
     */
    uint64_t fatal = status.fatal_to_thread | status.fatal_to_process;
    return (fatal & SIGNAL_BIT(SIGKILL)) || (fatal && status.is_alone);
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

/*
 * A long list of children takes several reads, and the kernel resumes each by position. So a child
 * that is reaped in between makes it skip another, and the list counts only once it stays the same.
 */
static bool read_children(int tasks, const char *thread, struct buffer *children)
{
    struct buffer before = {0};
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "%.20s/children", thread);
    bool is_read = read_whole(tasks, path, children);
    bool is_whole = children->size < READ_SIZE / 2;
    for (int reads = 1; is_read && !is_whole && reads < CHILDREN_READS_MAX; reads++) {
        buffer_set(&before, buffer_slice(children));
        is_read = read_whole(tasks, path, children);
        is_whole = slice_equal(buffer_slice(&before), buffer_slice(children));
    }
    buffer_release(&before);
    return is_read && is_whole;
}

static bool add_children_of_thread(struct number_list *family, int tasks, const char *thread)
{
    struct buffer children = {0};
    bool has_all = read_children(tasks, thread, &children);

    if (has_all) {
        char *end = children.data;

        for (long child = strtol(end, &end, 10); child > 0 && has_all;
             child = strtol(end, &end, 10))
            has_all = number_list_add(family, (uint64_t)child) == 0;
    } else { /* a failed read is harmless if the thread has exited */
        has_all = faccessat(tasks, thread, F_OK, 0) < 0 && has_gone();
    }
    buffer_release(&children);
    return has_all;
}

/* False if some may have been missed. */
static bool add_children(struct number_list *family, pid_t parent)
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

uint64_t process_clock(void)
{
    uint64_t ticks_in_second = (uint64_t)sysconf(_SC_CLK_TCK);
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * ticks_in_second +
           (uint64_t)now.tv_nsec * ticks_in_second / 1000000000;
}

static bool descendant_may_hold(pid_t process, uint64_t inode, uint64_t opened_at)
{
    DIR *fdinfo = list_about(process, "fdinfo");
    uint64_t started_at = 0;

    if (fdinfo)
        return descriptors_may_hold(fdinfo, inode);
    if (has_gone())
        return false;
    /*
     * Its descriptors are hidden, as under sudo. It can have inherited the file only if it started
     * after the file was opened.
     */
    return !read_stat_field(process, STAT_START_TIME_FIELD, &started_at) || started_at >= opened_at;
}

bool process_may_hold(pid_t thread, uint64_t inode, uint64_t opened_at)
{
    struct number_list descendants = {0};
    DIR *fdinfo = list_about(thread, "fdinfo");

    /* The thread itself is waiting for an answer: if it seems gone, it is hidden. */
    bool may_hold =
        !fdinfo || descriptors_may_hold(fdinfo, inode) || !add_children(&descendants, thread);
    for (size_t i = 0; i < descendants.count && !may_hold; i++) {
        pid_t process = (pid_t)descendants.items[i];

        may_hold =
            descendant_may_hold(process, inode, opened_at) || !add_children(&descendants, process);
    }
    number_list_release(&descendants);
    return may_hold;
}
