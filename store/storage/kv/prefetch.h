/*
 * Read-ahead in LMDB's map. The kernel's own reads half a megabyte or so around every page that is
 * not in memory, so a small batch would read a large table's worth. This reads ahead only where
 * several records have just been read close together. It is all advice, and any thread may give it.
 */
#ifndef STORAGE_KV_PREFETCH_H
#define STORAGE_KV_PREFETCH_H

#include <stdatomic.h>

#include "base/slice.h"

enum {
    PREFETCH_PLACES = 16
};

/* Start one as {0}. */
struct prefetch {
    struct {
        atomic_uintptr_t stretch;
        atomic_uint reads;
    } recent[PREFETCH_PLACES];
};

/* A record, in the map, is about to be read. */
void prefetch_note(struct prefetch *prefetch, struct slice record);

/* Starts reading a record from the disk, unless it is in memory. */
void prefetch_fetch(struct slice record);

#endif
