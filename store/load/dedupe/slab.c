#include "load/dedupe/slab.h"

#include <pthread.h>

#include "base/slice.h"

enum {
    SPARES_MAX = 4096
};

/* It is kept outside the slab, whose bytes the kernel may zero. */
struct mapping {
    void *pages;
    size_t size;
};

static struct {
    pthread_mutex_t lock;
    struct mapping items[SPARES_MAX];
    size_t count;
} spares = {PTHREAD_MUTEX_INITIALIZER};

/* Takes a spare of that size, or of any size if it is 0. Its `pages` is NULL if there is none. */
static struct mapping take_spare(size_t size)
{
    struct mapping found = {0};

    pthread_mutex_lock(&spares.lock);
    for (size_t i = spares.count; i > 0 && !found.pages; i--) {
        if (size && spares.items[i - 1].size != size)
            continue;
        found = spares.items[i - 1];
        spares.items[i - 1] = spares.items[--spares.count];
    }
    pthread_mutex_unlock(&spares.lock);
    return found;
}

static void keep_spare(struct mapping mapping)
{
    bool is_kept = memory_free_lazily(mapping.pages, mapping.size);

    pthread_mutex_lock(&spares.lock);
    is_kept &= spares.count < SPARES_MAX;
    if (is_kept)
        spares.items[spares.count++] = mapping;
    pthread_mutex_unlock(&spares.lock);
    if (!is_kept)
        memory_unmap(mapping.pages, mapping.size);
}

void slab_drop_spares(size_t size)
{
    for (struct mapping spare; size && (spare = take_spare(0)).pages; size -= min(size, spare.size))
        memory_unmap(spare.pages, spare.size);
}

static void *map_or_reuse(size_t size)
{
    void *pages = take_spare(size).pages;

    if (pages)
        return pages;
    slab_drop_spares(size);
    return memory_map(size);
}

struct slab *slab_new(size_t size)
{
    struct slab *slab = size >= SLAB_HUGE ? map_or_reuse(size) : memory_new(size);

    if (slab) {
        atomic_init(&slab->references, 1);
        slab->size = size;
    }
    return slab;
}

void slab_release(struct slab *slab)
{
    if (!slab || atomic_fetch_sub(&slab->references, 1) != 1)
        return;
    if (slab->size >= SLAB_HUGE)
        keep_spare((struct mapping){slab, slab->size});
    else
        memory_free(slab);
}
