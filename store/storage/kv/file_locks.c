#include "storage/kv/file_locks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/error.h"
#include "storage/kv/kv.h"

static struct flock one_byte(short type, size_t byte)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)byte, .l_len = 1};
}

/* Whether another process has a lock on byte 0 that would keep out one of this type. */
static bool is_kept_out(int fd, short type)
{
    struct flock lock = one_byte(type, 0);

    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int locks_take_file(int fd, bool is_writer)
{
    struct flock lock = one_byte(is_writer ? F_WRLCK : F_RDLCK, 0);

    if (fcntl(fd, F_OFD_SETLK, &lock) == 0)
        return 0;
    if (errno == EAGAIN || errno == EACCES)
        return error_set(EBUSY, "the store is in use by another process");
    return error_system("cannot lock the store");
}

bool locks_has_writer(int fd)
{
    return is_kept_out(fd, F_RDLCK);
}

int locks_observe(int fd, size_t transaction)
{
    struct flock lock = one_byte(F_RDLCK, transaction);

    return fcntl(fd, F_OFD_SETLK, &lock) ? error_system("cannot lock the store") : 0;
}

/* The kernel reports an arbitrary lock in a range, so shrink the range until it holds none. */
int locks_find_oldest(int fd, size_t *transaction)
{
    *transaction = SIZE_MAX;
    while (*transaction > 1) {
        struct flock lock = one_byte(F_WRLCK, 1);

        /* A length of 0 stands for all the bytes that follow. */
        lock.l_len = *transaction == SIZE_MAX ? 0 : (off_t)*transaction - 1;
        if (fcntl(fd, F_OFD_GETLK, &lock))
            return error_system("cannot test the store's locks");
        if (lock.l_type == F_UNLCK)
            break;
        *transaction = (size_t)lock.l_start;
    }
    return 0;
}

int locks_check_earlier_release(int directory, int fd, bool is_observer, bool *joins)
{
    int table;

    *joins = false;
    int err = disk_open(directory, KV_READERS_FILE, O_RDONLY, &table);
    /* An earlier release run by root may have left a file that the store's owner cannot open. */
    if (err)
        return err == ENOENT || err == EACCES ? 0 : err;

    /* LMDB has a lock on the first byte for as long as it uses the file. */
    bool is_in_use = is_kept_out(table, F_WRLCK);
    disk_close(&table);
    if (!is_in_use || locks_has_writer(fd))
        return 0;
    *joins = is_observer && faccessat(directory, KV_READERS_FILE, W_OK, AT_EACCESS) == 0;
    return *joins ? 0
                  : error_set(EBUSY, "the store is in use by an earlier release of upsertfs; "
                                     "let its command finish, or restart its mount");
}
