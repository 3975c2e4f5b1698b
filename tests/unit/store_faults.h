/*
 * Makes the Nth allocation, or the Nth write or sync, fail. The functions below take the place of
 * the C library's, for LMDB too. Syncs are not carried out, since nothing here outlives a crash.
 */
#ifndef TESTS_STORE_FAULTS_H
#define TESTS_STORE_FAULTS_H

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"

struct fault {
    const char *name;
    int error;        /* ENOMEM strikes allocations, and any other the disk */
    bool lasts;       /* all later calls fail too */
    bool takes_place; /* a write that fails reaches the file all the same */
};

static const struct fault *_Atomic armed;
static atomic_long calls_left;

static bool strikes(bool is_allocation)
{
    const struct fault *fault = armed;

    if (!fault || is_allocation != (fault->error == ENOMEM))
        return false;

    long left = atomic_fetch_sub(&calls_left, 1) - 1;
    errno = fault->error;
    return left == 0 || (left < 0 && fault->lasts);
}

static bool allocation_fails(void)
{
    return strikes(true);
}

static void fault_arm(const struct fault *fault, long call)
{
    calls_left = call;
    armed = fault;
    memory_set_fault(allocation_fails);
}

/* Tells whether it struck. */
static bool fault_disarm(void)
{
    armed = NULL;
    return calls_left <= 0;
}

/* An offset of -1 means the descriptor's own. */
static ssize_t write_or_fail(int fd, const struct iovec *parts, int count, off_t offset)
{
    const struct fault *fault = armed;
    bool fails = fault && fd > STDERR_FILENO && strikes(false);
    ssize_t done = -1;

    if (!fails || fault->takes_place)
        done = syscall(SYS_pwritev2, fd, parts, count, offset, 0, 0);
    return fails ? -1 : done;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */

/* This file's own `pwrite` is renamed to pwrite64, and LMDB calls the plain name. */
ssize_t plain_pwrite(int fd, const void *bytes, size_t size, off_t offset) __asm__("pwrite");

ssize_t plain_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    return write_or_fail(fd, &(struct iovec){(void *)bytes, size}, 1, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return plain_pwrite(fd, bytes, size, offset);
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
    return write_or_fail(fd, parts, count, -1);
}

/* Only LMDB calls this. */
int fdatasync(int fd)
{
    (void)fd;
    return strikes(false) ? -1 : 0;
}

/* After a failure the kernel may drop what it could not write, and let the next sync succeed. */
int fsync(int fd)
{
    const struct fault *fault = armed;

    if (!fault || !strikes(false))
        return 0;
    fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 1);
    errno = fault->error;
    return -1;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#endif
