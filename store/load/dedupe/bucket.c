#include "load/dedupe/bucket.h"

#include <errno.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "load/dedupe/sort.h"

enum {
    READ_AHEAD = 1024
};

/* A part of a slab that holds rows back to back. */
struct arena {
    struct slab *slab;
    char *start;
    size_t rows_before;
    size_t count; /* set when the bucket moves on from it */
};

void bucket_release(struct bucket *bucket)
{
    for (size_t i = 0; i < bucket->arena_count; i++)
        slab_release(bucket->arenas[i].slab);
    memory_free(bucket->arenas);
    slab_release(bucket->listing);
    *bucket = (struct bucket){.depth = bucket->depth};
}

/* Finishes the arena that is being filled, and drops it if it is empty. */
static void close_arena(struct bucket *bucket)
{
    if (!bucket->free)
        return;

    struct arena *last = &bucket->arenas[bucket->arena_count - 1];
    last->count = bucket->count - last->rows_before;
    if (!last->count)
        slab_release(bucket->arenas[--bucket->arena_count].slab);
    bucket->free = NULL;
    bucket->room = 0;
}

int bucket_add_arena(struct bucket *bucket, struct slab *slab, char *start, size_t size)
{
    if (memory_grow(&bucket->arenas, &bucket->arena_capacity, bucket->arena_count + 1,
                    sizeof *bucket->arenas))
        return ENOMEM;
    atomic_fetch_add(&slab->references, 1);
    close_arena(bucket);
    bucket->arenas[bucket->arena_count++] = (struct arena){slab, start, bucket->count};
    bucket->free = start;
    bucket->room = size;
    return 0;
}

int bucket_add_gap(struct bucket *bucket)
{
    if (!bucket->free)
        return 0;
    return bucket_add_arena(bucket, bucket->arenas[bucket->arena_count - 1].slab, bucket->free,
                            bucket->room);
}

int bucket_absorb(struct bucket *bucket, struct bucket *other)
{
    if (memory_grow(&bucket->arenas, &bucket->arena_capacity,
                    bucket->arena_count + other->arena_count, sizeof *bucket->arenas))
        return ENOMEM;
    close_arena(bucket);
    close_arena(other);
    for (size_t i = 0; i < other->arena_count; i++)
        bucket->arenas[bucket->arena_count++] = other->arenas[i];
    bucket->count += other->count;
    other->arena_count = 0;
    bucket_release(other);
    return 0;
}

static int compare_first_lines(const void *a, const void *b)
{
    uint64_t first = ((const struct sort_row *)((const struct arena *)a)->start)->line;
    uint64_t second = ((const struct sort_row *)((const struct arena *)b)->start)->line;

    return (first > second) - (first < second);
}

/* Puts the arenas in file order, so that a sorted file read by several threads is still sorted. */
static void order_arenas(struct bucket *bucket)
{
    size_t rows = 0;

    close_arena(bucket);
    qsort(bucket->arenas, bucket->arena_count, sizeof *bucket->arenas, compare_first_lines);
    for (size_t i = 0; i < bucket->arena_count; rows += bucket->arenas[i++].count)
        bucket->arenas[i].rows_before = rows;
}

struct listing {
    struct bucket *bucket;
    atomic_size_t next_arena;
    atomic_bool is_out_of_order;
};

static bool are_in_order(const struct sort_item *items, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (sort_comes_before(items[i], items[i - 1]))
            return false;
    return true;
}

static int list_rows(void *context)
{
    struct listing *listing = context;
    const struct bucket *bucket = listing->bucket;
    const size_t depth = bucket->depth;

    for (size_t i; (i = atomic_fetch_add(&listing->next_arena, 1)) < bucket->arena_count;) {
        const struct arena arena = bucket->arenas[i];
        struct sort_item *items = bucket->items + arena.rows_before;
        const char *at = arena.start;

        for (size_t item = 0; item < arena.count; item++) {
            const struct sort_row *row = (const struct sort_row *)at;

            __builtin_prefetch(at + READ_AHEAD);
            __builtin_prefetch(at + READ_AHEAD + 64);
            items[item].row = row;
            items[item].prefix = sort_prefix(sort_row_key(row), depth);
            at += sort_row_size(row);
        }
        if (!listing->is_out_of_order && !are_in_order(items, arena.count))
            listing->is_out_of_order = true;
    }
    return 0;
}

static bool list_items(struct bucket *bucket, size_t threads)
{
    struct listing listing = {.bucket = bucket};

    order_arenas(bucket);
    parallel_run(threads, list_rows, &listing);

    bool is_in_order = !listing.is_out_of_order;
    for (size_t i = 1; i < bucket->arena_count && is_in_order; i++)
        is_in_order = are_in_order(bucket->items + bucket->arenas[i].rows_before - 1, 2);
    return is_in_order;
}

int bucket_sort(struct bucket *bucket, size_t threads)
{
    size_t size = sizeof(struct slab) + bucket->count * sizeof *bucket->items;

    if (!bucket->count)
        return 0;
    slab_release(bucket->listing);
    bucket->listing = slab_new(size);
    if (!bucket->listing)
        return ENOMEM;
    bucket->items = (struct sort_item *)bucket->listing->bytes;
    bucket->came_in_order = list_items(bucket, threads);
    if (bucket->came_in_order) {
        sort_clear_prefixes(bucket->items, bucket->count);
        return 0;
    }

    struct slab *spare = slab_new(size);
    if (!spare)
        return ENOMEM;
    sort_items(bucket->items, (struct sort_item *)spare->bytes, bucket->count, bucket->depth,
               threads);
    slab_release(spare);
    return 0;
}
