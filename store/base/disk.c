#include "base/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"

enum {
    SLOW_TO_CLOSE = 128 << 20
};

int disk_open(int directory, const char *name, int flags, int *fd)
{
    *fd = openat(directory, name, flags | O_CLOEXEC, 0600);
    return *fd < 0 ? error_system("cannot open %s", name) : 0;
}

struct disk_owner disk_owner_of(int directory, const char *name)
{
    struct stat status;

    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) && fstat(directory, &status))
        return (struct disk_owner){geteuid(), getegid()};
    return (struct disk_owner){status.st_uid, status.st_gid};
}

int disk_set_owner(int fd, struct disk_owner owner)
{
    struct stat status;

    if (geteuid() != 0 || (fstat(fd, &status) == 0 && status.st_uid == owner.uid))
        return 0;
    return fchown(fd, owner.uid, owner.gid)
               ? error_system("cannot give a new file to the store's owner, user %u", owner.uid)
               : 0;
}

int disk_create(int directory, const char *name, int flags, struct disk_owner owner, int *fd)
{
    if (geteuid() != 0 || owner.uid == 0)
        return disk_open(directory, name, flags | O_CREAT, fd);

    /* The owner could have planted a link here, so only a newly created file is given away. */
    int err = disk_open(directory, name, flags | O_CREAT | O_EXCL, fd);
    if (err)
        return err == EEXIST ? disk_open(directory, name, flags | O_NOFOLLOW, fd) : err;
    err = disk_set_owner(*fd, owner);
    if (err) {
        disk_close(fd);
        unlinkat(directory, name, 0);
    }
    return err;
}

int disk_open_scratch(int directory, int *fd)
{
    static atomic_uint made;
    char name[48];
    int err = EEXIST;

    /* Some filesystems lack O_TMPFILE. Retry, as a process in a container may share our pid. */
    while (err == EEXIST) {
        snprintf(name, sizeof name, "scratch-%d-%u", (int)getpid(), atomic_fetch_add(&made, 1));
        err = disk_open(directory, name, O_RDWR | O_CREAT | O_EXCL, fd);
    }
    if (!err)
        unlinkat(directory, name, 0);
    return err;
}

void disk_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void *close_on_thread(void *fd)
{
    close((int)(intptr_t)fd);
    return NULL;
}

void disk_close_scratch(int *fd, uint64_t size)
{
    bool can_wait = size >= SLOW_TO_CLOSE && disk_room(*fd, 0) > 2 * size;
    pthread_t thread;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): close_on_thread turns it back into a number */
    if (can_wait && pthread_create(&thread, NULL, close_on_thread, (void *)(intptr_t)*fd) == 0) {
        pthread_detach(thread);
        *fd = -1;
    }
    disk_close(fd);
}

int disk_read(int fd, void *into, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)into + done, size - done, (off_t)(offset + done));

        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return error_set(EUCLEAN, "a stored file is cut short at byte %" PRIu64, offset + done);
        else if (errno != EINTR)
            return error_system("cannot read from the store");
    }
    return 0;
}

int disk_write(int fd, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));

        if (put > 0)
            done += (size_t)put;
        else if (put == 0 || errno != EINTR)
            return error_system("cannot write to the store");
    }
    return 0;
}

int disk_resize(int fd, uint64_t size)
{
    return ftruncate(fd, (off_t)size) ? error_system("cannot resize a file in the store") : 0;
}

uint64_t disk_room(int fd, uint64_t if_unknown)
{
    struct statvfs space;

    /* A filesystem with no fixed size, such as ramfs, reports 0 blocks in all and 0 free. */
    if (fstatvfs(fd, &space) || space.f_blocks == 0)
        return if_unknown;
    return (uint64_t)space.f_bavail * space.f_frsize;
}

int disk_sync(int fd)
{
    return fsync(fd) ? error_system("cannot sync the store") : 0;
}

void disk_start_writeback(int fd, uint64_t offset, uint64_t size)
{
    sync_file_range(fd, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
}

void disk_prefetch(int fd, uint64_t offset, uint64_t size)
{
    posix_fadvise(fd, (off_t)offset, (off_t)size, POSIX_FADV_WILLNEED);
}

void disk_evict(int fd, uint64_t offset, uint64_t size)
{
    posix_fadvise(fd, (off_t)offset, (off_t)size, POSIX_FADV_DONTNEED);
}

void disk_punch_hole(int fd, uint64_t offset, uint64_t size)
{
    fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

void disk_stop_read_ahead(int fd)
{
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
}
