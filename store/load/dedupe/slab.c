#include "load/dedupe/slab.h"

struct slab *slab_new(size_t size)
{
    struct slab *slab = size >= SLAB_HUGE ? memory_map(size) : memory_new(size);

    if (slab) {
        atomic_init(&slab->references, 1);
        slab->size = size;
    }
    return slab;
}

struct slab *slab_retain(struct slab *slab)
{
    atomic_fetch_add(&slab->references, 1);
    return slab;
}

void slab_release(struct slab *slab)
{
    if (!slab || atomic_fetch_sub(&slab->references, 1) != 1)
        return;
    if (slab->size >= SLAB_HUGE)
        memory_unmap(slab, slab->size);
    else
        memory_free(slab);
}
