#include "view/cache.h"

#include "base/memory.h"
#include "view/split.h"

struct view_cache *view_cache_new(void)
{
    struct view_cache *cache = memory_zeroed(1, sizeof *cache);

    if (cache)
        pthread_mutex_init(&cache->partition_lock, NULL);
    return cache;
}

void view_cache_destroy(struct view_cache *cache)
{
    if (!cache)
        return;
    partitions_release(cache->partitions);
    pthread_mutex_destroy(&cache->partition_lock);
    memory_free(cache);
}
