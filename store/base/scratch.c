#include "base/scratch.h"

#include <assert.h>

#include "base/disk.h"

enum {
    TAIL_MAX = 1 << 20
};

void scratch_init(struct scratch *scratch, int directory)
{
    *scratch = (struct scratch){.directory = directory, .fd = -1};
}

void scratch_release(struct scratch *scratch)
{
    disk_close_scratch(&scratch->fd, scratch->written);
    buffer_release(&scratch->tail);
    scratch->written = 0;
}

static int write_out(struct scratch *scratch, struct slice bytes)
{
    int err = scratch->fd < 0 ? disk_open_scratch(scratch->directory, &scratch->fd) : 0;

    if (!err)
        err = disk_write(scratch->fd, bytes.data, bytes.size, scratch->written);
    if (!err)
        scratch->written += bytes.size;
    return err;
}

int scratch_add(struct scratch *scratch, struct slice bytes)
{
    if (scratch->tail.size + bytes.size > TAIL_MAX) {
        int err = write_out(scratch, buffer_slice(&scratch->tail));

        if (err)
            return err;
        scratch->tail.size = 0;
        if (bytes.size > TAIL_MAX / 16)
            return write_out(scratch, bytes);
    }
    buffer_add_slice(&scratch->tail, bytes);
    return buffer_status(&scratch->tail);
}

int scratch_flush(struct scratch *scratch)
{
    int err = scratch->tail.size ? write_out(scratch, buffer_slice(&scratch->tail)) : 0;

    if (!err)
        buffer_release(&scratch->tail);
    return err;
}

int scratch_read(const struct scratch *scratch, void *into, size_t size, uint64_t offset)
{
    size_t on_disk = offset < scratch->written ? min(size, scratch->written - offset) : 0;

    assert(offset + size <= scratch_size(scratch));
    if (size > on_disk)
        memcpy((char *)into + on_disk, scratch->tail.data + (offset + on_disk - scratch->written),
               size - on_disk);
    return disk_read(scratch->fd, into, on_disk, offset);
}

void scratch_stop_read_ahead(const struct scratch *scratch)
{
    if (scratch->fd >= 0)
        disk_stop_read_ahead(scratch->fd);
}

void scratch_prefetch(const struct scratch *scratch, uint64_t offset, uint64_t size)
{
    if (scratch->fd >= 0)
        disk_prefetch(scratch->fd, offset, size);
}
