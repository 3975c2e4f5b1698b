/* Wrappers for all I/O on plain files. They retry short reads and writes until complete. */
#ifndef BASE_DISK_H
#define BASE_DISK_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Opens `name` under a directory's descriptor; what it creates is private to its owner. */
int disk_open(int directory, const char *name, int flags, int *fd);

struct disk_owner {
    uid_t uid;
    gid_t gid;
};

/* Returns the owner of `name` in `directory`, or the directory's owner if `name` is missing. */
struct disk_owner disk_owner_of(int directory, const char *name);

/* Gives the open file to `owner`. Does nothing unless this process runs as root. */
int disk_set_owner(int fd, struct disk_owner owner);

/*
 * Like disk_open with O_CREAT, for a permanent file. A file that root creates is given to `owner`,
 * who could not use it otherwise. An existing file keeps its owner.
 */
int disk_create(int directory, const char *name, int flags, struct disk_owner owner, int *fd);

/* An empty file with no name, on the filesystem of `directory`. */
int disk_open_scratch(int directory, int *fd);

/* Closes `*fd` unless it is negative, and sets it to -1. */
void disk_close(int *fd);

/*
 * Closes an unlinked file of `size` bytes. Freeing a large one can take seconds, so that is left to
 * a background thread, unless the disk is so full that the caller may need the space.
 */
void disk_close_scratch(int *fd, uint64_t size);

/* Reads exactly `size` bytes; EUCLEAN if the file ends first. */
int disk_read(int fd, void *into, size_t size, uint64_t offset);
int disk_write(int fd, const void *data, size_t size, uint64_t offset);
int disk_resize(int fd, uint64_t size);

/* How many more bytes the filesystem of `fd` will take; `if_unknown` if it does not say. */
uint64_t disk_room(int fd, uint64_t if_unknown);

/* Makes a file's bytes, or a directory's names, durable. */
int disk_sync(int fd);

/* Starts writing a range out, so that the sync to come has less to wait for. */
void disk_start_writeback(int fd, uint64_t offset, uint64_t size);

/* Starts reading a range that will soon be wanted. */
void disk_prefetch(int fd, uint64_t offset, uint64_t size);

/* Drops a range from the page cache. Pages that are not on disk yet stay cached. */
void disk_evict(int fd, uint64_t offset, uint64_t size);

/* Frees a range, which then reads as zeros. A filesystem that cannot do so keeps the bytes. */
void disk_punch_hole(int fd, uint64_t offset, uint64_t size);

/* Turns the kernel's own read-ahead off for a descriptor. */
void disk_stop_read_ahead(int fd);

#endif
