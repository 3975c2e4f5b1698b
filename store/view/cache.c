#include "view/cache.h"

#include "base/memory.h"
#include "view/split.h"

static void release(struct view_memory *memory)
{
    partitions_release(memory->partitions);
    pthread_mutex_destroy(&memory->partition_lock);
    memory_free(memory);
}

struct view_memory *view_memory_of(struct table *table)
{
    mutex_lock(&table->lock, RANK_TABLE);
    if (!table->view_memory &&
        (table->view_memory = memory_zeroed(1, sizeof *table->view_memory))) {
        pthread_mutex_init(&table->view_memory->partition_lock, NULL);
        table->release_view_memory = release;
    }
    struct view_memory *memory = table->view_memory;
    mutex_unlock(&table->lock);
    return memory;
}
