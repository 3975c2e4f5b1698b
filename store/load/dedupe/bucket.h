/* Staged rows in memory, in the order in which they came, and then sorted. Start one as {0}. */
#ifndef LOAD_DEDUPE_BUCKET_H
#define LOAD_DEDUPE_BUCKET_H

#include "load/dedupe/slab.h"
#include "load/dedupe/sort_row.h"

struct pile {
    char *free;
    size_t room; /* at `free` */
    size_t count;
    size_t depth; /* set by the user: how many bytes all of the keys are known to share */

    struct arena *arenas;
    size_t arena_count;
    size_t arena_capacity;

    /* Once it is sorted. */
    struct slab *listing;
    struct staged_item *items;
    bool came_in_order;
};

/* Leaves it empty, with its depth. */
void pile_release(struct pile *pile);

/* Has the next rows go to `size` bytes at `start`, which lie in the slab. */
int pile_add_arena(struct pile *pile, struct slab *slab, char *start, size_t size);

/* Says that another pile's rows may come, in the file, between those so far and the next. */
int pile_add_gap(struct pile *pile);

/* Takes the row that has been written at `free`. */
static inline void pile_add(struct pile *pile, size_t size)
{
    pile->free += size;
    pile->room -= size;
    pile->count++;
    memory_expect_writes(pile->free);
}

/* Moves all the rows of `other` to the pile. */
int pile_absorb(struct pile *pile, struct pile *other);

/* Lists the rows in key order, in `items`. More may be added, and the pile sorted again. */
int pile_sort(struct pile *pile, size_t threads);

#endif
