/*
 * Memory for rows, which several buckets cut their arenas from. That lets many small buckets share
 * huge pages. A slab is freed when the last reference to it is released, by any thread.
 */
#ifndef LOAD_DEDUPE_SLAB_H
#define LOAD_DEDUPE_SLAB_H

#include <stdatomic.h>
#include <stdint.h>

#include "base/memory.h"

enum {
    SLAB_HUGE = MEMORY_HUGE_PAGE
};

struct slab {
    atomic_size_t references;
    size_t size; /* with this header */
    _Alignas(uint64_t) char bytes[];
};

/* NULL if memory ran out. */
struct slab *slab_new(size_t size);
struct slab *slab_retain(struct slab *slab);
void slab_release(struct slab *slab);

#endif
