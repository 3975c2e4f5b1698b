/*
 * Where one thread puts its sort rows: in one bucket, or in a bucket for each key range. They stay
 * in memory while the budget allows. When it does not, they are sorted and spilled as a run.
 */
#ifndef LOAD_DEDUPE_SORT_BUFFER_H
#define LOAD_DEDUPE_SORT_BUFFER_H

#include "base/budget.h"
#include "load/dedupe/bucket.h"
#include "load/dedupe/runs.h"
#include "load/dedupe/splitters.h"

enum {
    /* Neighbouring ranges share slabs, which are thus freed as the merge moves through the keys. */
    SORT_BUFFER_ALLOCATORS = 8,
};

/* Cuts arenas from its current slab, for a group of neighbouring buckets. */
struct slab_allocator {
    struct slab *slab;
    size_t left;
    size_t total; /* the size of all its slabs so far */
};

/* It must not move. */
struct sort_buffer {
    struct budget *budget;
    size_t taken;       /* bytes taken from the budget */
    size_t arenas_size; /* of those it has cut since the last spill */
    size_t count;       /* of the rows in memory */
    size_t sortable;    /* how many rows the budget has been charged for sorting at once */

    const struct splitters *splitters; /* or NULL */
    struct bucket *buckets;            /* BUCKETS of them with splitters, or else `only` */
    struct bucket only;
    struct bucket *open; /* the bucket last given to sort_buffer_reserve */
    struct slab_allocator allocators[SORT_BUFFER_ALLOCATORS];
    struct runs runs;
};

void sort_buffer_init(struct sort_buffer *sort_buffer, struct budget *budget,
                      int scratch_directory);

/* Leaves it empty, undivided, and fit to use again. */
void sort_buffer_release(struct sort_buffer *sort_buffer);

/* Partitions its rows, which must be sorted, and all later ones. `splitters` must outlive it. */
int sort_buffer_divide(struct sort_buffer *sort_buffer, const struct splitters *splitters);

/* Puts all of its rows in one bucket again. */
int sort_buffer_unite(struct sort_buffer *sort_buffer);

/* For sort_buffer_reserve: gives the open bucket a new arena, spilling first if over budget. */
int sort_buffer_make_room(struct sort_buffer *sort_buffer, size_t room);

static ALWAYS_INLINE struct bucket *sort_buffer_bucket_for(const struct sort_buffer *sort_buffer,
                                                           struct slice key)
{
    return sort_buffer->splitters
               ? &sort_buffer->buckets[splitters_find(sort_buffer->splitters, key)]
               : sort_buffer->buckets;
}

/* Reserves a row with up to `bytes` after its header. Fill it in, then call sort_buffer_add. */
static inline int sort_buffer_reserve(struct sort_buffer *sort_buffer, struct bucket *bucket,
                                      size_t bytes, struct sort_row **row)
{
    sort_buffer->open = bucket;

    int err = bucket->room < sort_row_room(bytes)
                  ? sort_buffer_make_room(sort_buffer, sort_row_room(bytes))
                  : 0;
    *row = (struct sort_row *)bucket->free;
    return err;
}

/* Adds the reserved row. `bytes` is its actual size after the header. */
static inline void sort_buffer_add(struct sort_buffer *sort_buffer, size_t bytes)
{
    bucket_add(sort_buffer->open, sort_row_room(bytes));
    sort_buffer->count++;
}

/* See bucket_add_gap. */
int sort_buffer_add_gap(struct sort_buffer *sort_buffer);

/* Writes the rows in memory, if there are any, as a run. */
int sort_buffer_spill(struct sort_buffer *sort_buffer);

/* Takes over the rows and runs of `other`, and releases it. Both must have the same splitters. */
int sort_buffer_absorb(struct sort_buffer *sort_buffer, struct sort_buffer *other);

/* Takes up to `size` bytes from the budget until the next spill or release. Returns how many. */
size_t sort_buffer_borrow(struct sort_buffer *sort_buffer, size_t size);

/* How many rows its largest bucket has. */
size_t sort_buffer_fullest(const struct sort_buffer *sort_buffer);

#endif
