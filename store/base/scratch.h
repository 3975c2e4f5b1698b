/* Append-only temporary storage. It starts in memory and spills to an unlinked file. */
#ifndef BASE_SCRATCH_H
#define BASE_SCRATCH_H

#include "base/buffer.h"

struct scratch {
    int directory;
    int fd;
    uint64_t written;   /* how many of the bytes are in the file */
    struct buffer tail; /* the rest */
};

void scratch_init(struct scratch *scratch, int directory);
void scratch_release(struct scratch *scratch);

static inline uint64_t scratch_size(const struct scratch *scratch)
{
    return scratch->written + scratch->tail.size;
}

int scratch_add(struct scratch *scratch, struct slice bytes);

/* Moves the bytes that are in memory to the file. After a failure they can still be read. */
int scratch_flush(struct scratch *scratch);

/* Several threads may read at once, while none adds. */
int scratch_read(const struct scratch *scratch, void *into, size_t size, uint64_t offset);

/* Has the kernel read no more than is asked for or prefetched. */
void scratch_stop_read_ahead(const struct scratch *scratch);
/* Starts reading a range that will soon be wanted. */
void scratch_prefetch(const struct scratch *scratch, uint64_t offset, uint64_t size);

#endif
