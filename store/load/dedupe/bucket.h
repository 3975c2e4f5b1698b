/* Sort rows in memory, in the order in which they came, and then sorted. Start one as {0}. */
#ifndef LOAD_DEDUPE_BUCKET_H
#define LOAD_DEDUPE_BUCKET_H

#include "load/dedupe/slab.h"
#include "load/dedupe/sort_row.h"

struct bucket {
    char *free;
    size_t room; /* at `free` */
    size_t count;
    size_t depth; /* set by the user: how many bytes all of the keys are known to share */

    struct arena *arenas;
    size_t arena_count;
    size_t arena_capacity;

    /* Once it is sorted. */
    struct slab *listing;
    struct sort_item *items;
    bool came_in_order;
};

/* Leaves it empty, with its depth. */
void bucket_release(struct bucket *bucket);

/* Has the next rows go to `size` bytes at `start`, which lie in the slab. */
int bucket_add_arena(struct bucket *bucket, struct slab *slab, char *start, size_t size);

/* Says that another bucket's rows may come, in the file, between those so far and the next. */
int bucket_add_gap(struct bucket *bucket);

/* Takes the row that has been written at `free`. */
static inline void bucket_add(struct bucket *bucket, size_t size)
{
    bucket->free += size;
    bucket->room -= size;
    bucket->count++;
    memory_expect_writes(bucket->free);
}

/* Moves all the rows of `other` to the bucket. */
int bucket_absorb(struct bucket *bucket, struct bucket *other);

/* Lists the rows in key order, in `items`. More may be added, and the bucket sorted again. */
int bucket_sort(struct bucket *bucket, size_t threads);

#endif
