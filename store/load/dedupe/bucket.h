/* A set of sort rows in memory, kept in arrival order and sorted by an index. Start one as {0}. */
#ifndef LOAD_DEDUPE_BUCKET_H
#define LOAD_DEDUPE_BUCKET_H

#include "base/memory.h"
#include "load/dedupe/slab.h"
#include "load/dedupe/sort_row.h"

struct bucket {
    char *free;
    size_t room; /* bytes left at `free` */
    size_t count;
    size_t depth; /* set by the caller: how many leading bytes all the keys are known to share */

    struct arena *arenas;
    size_t arena_count;
    size_t arena_capacity;

    /* Set by bucket_sort. `listing` is the memory of `items`. */
    struct slab *listing;
    struct sort_item *items;
    bool came_in_order;
};

/* Leaves it empty, with its depth. */
void bucket_release(struct bucket *bucket);

/* Makes the next rows go to the `size` bytes at `start`, which lie in `slab`. Retains the slab. */
int bucket_add_arena(struct bucket *bucket, struct slab *slab, char *start, size_t size);

/* Starts a new arena, because another thread may have the rows that come next in the file. */
int bucket_add_gap(struct bucket *bucket);

/* Adds the row that the caller has written at `free`. */
static inline void bucket_add(struct bucket *bucket, size_t size)
{
    bucket->free += size;
    bucket->room -= size;
    bucket->count++;
    memory_prefault(bucket->free);
}

/* Moves all the rows of `other` to the bucket. */
int bucket_absorb(struct bucket *bucket, struct bucket *other);

/* Lists the rows in key order, in `items`. More may be added, and the bucket sorted again. */
int bucket_sort(struct bucket *bucket, size_t threads);

#endif
