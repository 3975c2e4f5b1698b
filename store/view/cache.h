/* What a table's views remember from one opening to the next. */
#ifndef VIEW_CACHE_H
#define VIEW_CACHE_H

#include "storage/table/table.h"

struct view_cache {
    /* Under the table's lock: the hash of status.txt as last rendered, and its mtime then. */
    uint64_t status_stamp;
    uint64_t status_mtime;

    pthread_mutex_t partition_lock; /* held while partitions are made */
    struct partitions *partitions;  /* of the newest version asked for so far */
};

struct view_cache *view_cache_new(void);
void view_cache_destroy(struct view_cache *cache);

#endif
