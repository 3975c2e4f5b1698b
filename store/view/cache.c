#include "view/cache.h"

#include "base/memory.h"
#include "view/split.h"

static void release(struct view_cache *memory)
{
    partitions_release(memory->partitions);
    pthread_mutex_destroy(&memory->partition_lock);
    memory_free(memory);
}

struct view_cache *view_cache_of(struct table *table)
{
    mutex_lock(&table->lock, RANK_VERSIONS);
    if (!table->view_cache && (table->view_cache = memory_zeroed(1, sizeof *table->view_cache))) {
        pthread_mutex_init(&table->view_cache->partition_lock, NULL);
        table->release_view_cache = release;
    }
    struct view_cache *memory = table->view_cache;
    mutex_unlock(&table->lock);
    return memory;
}
