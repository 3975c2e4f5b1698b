#include "maintain/file_copy.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/error.h"
#include "storage/store_dir.h"

#define UNFINISHED "scratch-copy"

bool file_copy_is_current(int from, int to, const char *name)
{
    struct stat original;
    struct stat copy;

    return !fstatat(from, name, &original, 0) && !fstatat(to, name, &copy, 0) &&
           original.st_size == copy.st_size && original.st_mtim.tv_sec == copy.st_mtim.tv_sec &&
           original.st_mtim.tv_nsec == copy.st_mtim.tv_nsec;
}

static int copy_bytes(int from, int to, uint64_t *bytes)
{
    struct stat status;

    if (fstat(from, &status))
        return error_system("cannot read from the store");
    for (ssize_t size; (size = sendfile(to, from, NULL, (size_t)1 << 30)); *bytes += (uint64_t)size)
        if (size < 0)
            return error_system("cannot copy a file of the store");
    futimens(to, (struct timespec[]){status.st_mtim, status.st_mtim});
    return disk_sync(to);
}

int file_copy(int from, int to, const char *name, uint64_t *bytes)
{
    int from_fd = -1;
    int to_fd = -1;

    int err = disk_open(from, name, O_RDONLY, &from_fd);
    if (err)
        return error_prefix(err, "cannot copy from the store: ");
    err = disk_create(to, UNFINISHED, O_WRONLY | O_TRUNC, store_dir_owner(to), &to_fd);
    if (!err)
        err = copy_bytes(from_fd, to_fd, bytes);
    if (!err && renameat(to, UNFINISHED, to, name))
        err = error_system("cannot name a copy");
    disk_close(&from_fd);
    disk_close(&to_fd);
    return err;
}
