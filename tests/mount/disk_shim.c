/*
 * Preloaded into the daemon, sees every call that changes a file under $SHIM_STORE, LMDB's too.
 *
 * $SHIM_JOURNAL names a file that gets a struct entry for each call, with its bytes after it.
 * $SHIM_TRAP names a file that holds a struct trap, which a test may set at any time.
 *
 * Syncs are noted but not carried out: the kernel outlives every crash that a test can cause.
 */
#undef _FILE_OFFSET_BITS /* which would rename the functions below */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* disk_shim.py knows these numbers and both structs. */
enum kind {
    KIND_CREATE, /* `number` is the new file's inode, and the bytes are its name */
    KIND_UNLINK, /* the bytes are the name */
    KIND_RENAME, /* the bytes are both names, with a NUL between */
    KIND_WRITE,  /* `number` is the offset */
    KIND_WRITE_THROUGH,
    KIND_RESIZE, /* `number` is the size */
    KIND_SYNC,
};

struct entry {
    uint64_t kind;
    uint64_t inode; /* for a change of names, the directory's */
    uint64_t number;
    uint64_t size;
};

struct trap {
    int64_t calls_left; /* it springs at the call that takes this to 0 */
    int64_t error;      /* which that call then gives; 0 kills the process instead */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *store;
static int journal = -1;
static struct trap *trap;

static int open_plainly(int directory, const char *name, int flags, mode_t mode)
{
    return (int)syscall(SYS_openat, directory, name, flags, mode);
}

__attribute__((constructor)) static void start(void)
{
    const char *journal_path = getenv("SHIM_JOURNAL");
    const char *trap_path = getenv("SHIM_TRAP");

    store = getenv("SHIM_STORE");
    if (journal_path)
        journal = open_plainly(AT_FDCWD, journal_path, O_WRONLY | O_APPEND | O_CLOEXEC, 0);
    if (trap_path) {
        int fd = open_plainly(AT_FDCWD, trap_path, O_RDWR, 0);

        trap = mmap(NULL, sizeof *trap, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        close(fd);
    }
}

static bool is_watched(int fd)
{
    char link[32];
    char path[PATH_MAX];

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t size = readlink(link, path, sizeof path);
    return store && size >= (ssize_t)strlen(store) && memcmp(path, store, strlen(store)) == 0;
}

static uint64_t inode_of(int directory, const char *name)
{
    struct stat status;

    return fstatat(directory, name, &status, AT_EMPTY_PATH) ? 0 : status.st_ino;
}

/* Takes the lock, so that the journal has the calls in their true order. False if it is to fail. */
static bool enter(void)
{
    pthread_mutex_lock(&lock);
    if (!trap || trap->calls_left <= 0 || --trap->calls_left > 0)
        return true;
    if (!trap->error)
        raise(SIGKILL);
    errno = (int)trap->error;
    return false;
}

static long leave(long result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

static void note(enum kind kind, int fd, uint64_t number, const void *bytes, size_t size)
{
    struct entry entry = {kind, inode_of(fd, ""), number, size};
    struct iovec parts[] = {{&entry, sizeof entry}, {(void *)bytes, size}};

    if (journal >= 0 && syscall(SYS_writev, journal, parts, 2) != (long)(sizeof entry + size))
        abort();
}

static ssize_t write_watched(int fd, const struct iovec *parts, int count, off_t offset)
{
    enum kind kind = fcntl(fd, F_GETFL) & O_DSYNC ? KIND_WRITE_THROUGH : KIND_WRITE;
    ssize_t done = 0;

    if (!enter())
        return leave(-1);
    for (int i = 0; i < count; i++) {
        ssize_t size =
            syscall(SYS_pwrite64, fd, parts[i].iov_base, parts[i].iov_len, offset + done);

        if (size < 0)
            return leave(-1);
        note(kind, fd, (uint64_t)(offset + done), parts[i].iov_base, (size_t)size);
        done += size;
    }
    return leave(done);
}

static int open_watched(int directory, const char *name, int flags, mode_t mode)
{
    bool is_new = !inode_of(directory, name);
    int fd = enter() ? open_plainly(directory, name, flags, mode) : -1;

    if (fd >= 0 && is_new)
        note(KIND_CREATE, directory, inode_of(fd, ""), name, strlen(name));
    else if (fd >= 0 && (flags & O_TRUNC))
        note(KIND_RESIZE, fd, 0, NULL, 0);
    return (int)leave(fd);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    return is_watched(fd) ? write_watched(fd, parts, count, offset)
                          : syscall(SYS_pwritev, fd, parts, count, offset, 0);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    return pwritev(fd, &(struct iovec){(void *)bytes, size}, 1, offset);
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
    if (!is_watched(fd))
        return syscall(SYS_writev, fd, parts, count);

    ssize_t done = write_watched(fd, parts, count, lseek(fd, 0, SEEK_CUR));
    if (done > 0)
        lseek(fd, done, SEEK_CUR);
    return done;
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    return writev(fd, &(struct iovec){(void *)bytes, size}, 1);
}

int ftruncate64(int fd, off64_t size)
{
    if (!is_watched(fd))
        return (int)syscall(SYS_ftruncate, fd, size);

    long result = enter() ? syscall(SYS_ftruncate, fd, size) : -1;
    if (result == 0)
        note(KIND_RESIZE, fd, (uint64_t)size, NULL, 0);
    return (int)leave(result);
}

/* The daemon only punches holes with it, and a hole reads as if zeros had been written. */
int fallocate64(int fd, int mode, off64_t offset, off64_t size)
{
    if (!is_watched(fd))
        return (int)syscall(SYS_fallocate, fd, mode, offset, size);

    void *zeros = calloc((size_t)size, 1);
    long result = enter() && zeros ? syscall(SYS_fallocate, fd, mode, offset, size) : -1;
    if (result == 0)
        note(KIND_WRITE, fd, (uint64_t)offset, zeros, (size_t)size);
    free(zeros);
    return (int)leave(result);
}

int fsync(int fd)
{
    if (!is_watched(fd))
        return (int)syscall(SYS_fsync, fd);
    if (!enter())
        return (int)leave(-1);
    note(KIND_SYNC, fd, 0, NULL, 0);
    return (int)leave(0);
}

int fdatasync(int fd)
{
    return fsync(fd);
}

int openat64(int directory, const char *name, int flags, ...)
{
    /* All that the daemon creates is private to its owner. */
    const mode_t mode = 0600;

    return (flags & O_CREAT) && is_watched(directory) ? open_watched(directory, name, flags, mode)
                                                      : open_plainly(directory, name, flags, mode);
}

int unlinkat(int directory, const char *name, int flags)
{
    if (!is_watched(directory))
        return (int)syscall(SYS_unlinkat, directory, name, flags);

    long result = enter() ? syscall(SYS_unlinkat, directory, name, flags) : -1;
    if (result == 0)
        note(KIND_UNLINK, directory, 0, name, strlen(name));
    return (int)leave(result);
}

int renameat(int directory, const char *from, int to_directory, const char *to)
{
    char names[2 * PATH_MAX];

    if (!is_watched(directory))
        return (int)syscall(SYS_renameat2, directory, from, to_directory, to, 0);

    long result = enter() ? syscall(SYS_renameat2, directory, from, to_directory, to, 0) : -1;
    if (result == 0)
        note(KIND_RENAME, directory, 0, names,
             (size_t)snprintf(names, sizeof names, "%s%c%s", from, '\0', to));
    return (int)leave(result);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return pwrite(fd, bytes, size, offset);
}

ssize_t pwritev64(int fd, const struct iovec *parts, int count, off64_t offset)
{
    return pwritev(fd, parts, count, offset);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
