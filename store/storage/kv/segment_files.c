#include "storage/kv/segment_files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/error.h"
#include "storage/kv/segment_record.h"

enum {
    SCAN_THRESHOLD = 16,
    REGIONS_AHEAD = 3,
    SEGMENTS_APART = 1009, /* more regions than a segment has, and prime */
};

static void empty_place(struct segment_file *file)
{
    if (file->segment)
        disk_close(&file->fd);
    file->segment = 0;
}

void segment_files_release(struct segment_files *files)
{
    for (size_t i = 0; i < SEGMENT_FILES_KEPT; i++)
        empty_place(&files->kept[i]);
}

static struct segment_file *place_for(struct segment_files *files, uint64_t segment)
{
    return &files->kept[segment % SEGMENT_FILES_KEPT];
}

/* If another segment is being read from its place, the descriptor is the caller's alone. */
static int borrow(struct segment_files *files, uint64_t segment, int *fd)
{
    struct segment_file *file = place_for(files, segment);
    int err = 0;

    pthread_mutex_lock(&files->lock);
    if (file->segment != segment && !file->users)
        empty_place(file);
    *fd = file->fd;
    if (file->segment != segment)
        err = disk_open(files->directory, segment_name(segment).string, O_RDONLY, fd);
    if (!err && !file->segment)
        *file = (struct segment_file){segment, *fd};
    file->users += !err && file->segment == segment;
    pthread_mutex_unlock(&files->lock);
    return err;
}

static void give_back(struct segment_files *files, uint64_t segment, int fd)
{
    struct segment_file *file = place_for(files, segment);

    pthread_mutex_lock(&files->lock);
    if (file->segment == segment && file->fd == fd)
        file->users--;
    else
        close(fd);
    pthread_mutex_unlock(&files->lock);
}

/* Several threads wrote a segment's records and several read them, which the kernel cannot follow.
 */
static void read_ahead(struct segment_files *files, int fd, struct pointer pointer)
{
    const uint64_t region = pointer.offset / PREFETCH_REGION;

    if (!prefetch_is_due(&files->prefetch, pointer.segment * SEGMENTS_APART + region,
                         SCAN_THRESHOLD))
        return;
    for (uint64_t next = region; next < region + REGIONS_AHEAD; next++)
        disk_prefetch(fd, next * PREFETCH_REGION, PREFETCH_REGION);
}

int segment_files_read(struct segment_files *files, struct pointer pointer, struct buffer *bytes)
{
    int fd;

    bytes->size = 0;
    if (!buffer_reserve(bytes, pointer.size))
        return error_plain(ENOMEM);
    int err = borrow(files, pointer.segment, &fd);
    if (!err) {
        read_ahead(files, fd, pointer);
        err = disk_read(fd, bytes->data, pointer.size, pointer.offset);
        give_back(files, pointer.segment, fd);
    }
    if (err == ENOENT || err == EUCLEAN)
        return error_set(EUCLEAN, "the store is damaged: %s is %s",
                         segment_name(pointer.segment).string,
                         err == ENOENT ? "missing" : "cut short");
    bytes->size = err ? 0 : pointer.size;
    return err;
}

void segment_files_prefetch(struct segment_files *files, struct pointer pointer)
{
    int fd;

    if (borrow(files, pointer.segment, &fd))
        return;
    disk_prefetch(fd, pointer.offset, pointer.size);
    give_back(files, pointer.segment, fd);
}

void segment_files_unlink(struct segment_files *files, uint64_t segment)
{
    struct segment_file *file = place_for(files, segment);

    pthread_mutex_lock(&files->lock);
    assert(file->segment != segment || !file->users);
    if (file->segment == segment)
        empty_place(file);
    pthread_mutex_unlock(&files->lock);
    unlinkat(files->directory, segment_name(segment).string, 0);
}
