/*
 * Read-ahead in LMDB's map. The kernel's read-ahead loads about half a megabyte around each page
 * fault, so a small batch would read most of a large table. This reads ahead only where several
 * nearby records have just been read. It only advises the kernel, and any thread may call it.
 */
#ifndef STORAGE_KV_PREFETCH_H
#define STORAGE_KV_PREFETCH_H

#include <stdatomic.h>

#include "base/slice.h"

enum {
    PREFETCH_REGION = 1 << 20,
    PREFETCH_PLACES = 16
};

/* Start one as {0}. */
struct prefetch {
    struct {
        atomic_uintptr_t stretch;
        atomic_uint reads;
    } recent[PREFETCH_PLACES];
};

/* Notes that a record in the map is about to be read, and reads ahead if this looks like a scan. */
void prefetch_note(struct prefetch *prefetch, struct slice record);

/* Starts reading a record from the disk, unless it is in memory. */
void prefetch_fetch(struct slice record);

/* Counts a read in a region. True if it is the `threshold`th lately, and so part of a scan. */
bool prefetch_is_due(struct prefetch *prefetch, uintptr_t stretch, unsigned threshold);

#endif
