/*
 * Memory for rows, which several buckets cut their arenas from. That lets many small buckets share
 * huge pages. A slab is freed when the last reference to it is released, by any thread.
 *
 * A freed slab of huge pages is kept as a spare, since faulting in new pages can take a third of a
 * load's time. The kernel takes a spare's pages when it needs them. Spare and live slabs together
 * never take more than the live ones did at their peak.
 */
#ifndef LOAD_DEDUPE_SLAB_H
#define LOAD_DEDUPE_SLAB_H

#include <stdatomic.h>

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
void slab_release(struct slab *slab);

/* Unmaps at least `size` bytes of spares, or all of them, to make room for another use. */
void slab_drop_spares(size_t size);

#endif
