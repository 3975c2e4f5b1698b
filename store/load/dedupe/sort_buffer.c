#include "load/dedupe/sort_buffer.h"

#include <errno.h>

#include "base/memory.h"
#include "base/thresholds.h"

enum {
    ARENA_SIZE = 16 << 10,
    ARENA_ROWS_MIN = 8,
    SLABS_OF_A_SIZE = 64,
    ALWAYS_ALLOWED = SLAB_HUGE, /* so that a load goes on, however busy the others are */
    SORTING_SIZE = 2 * sizeof(struct sort_item), /* for each row */
};

void sort_buffer_init(struct sort_buffer *sort_buffer, struct budget *budget, int scratch_directory)
{
    *sort_buffer = (struct sort_buffer){.budget = budget, .buckets = &sort_buffer->only};
    runs_init(&sort_buffer->runs, scratch_directory);
}

static size_t count_buckets(const struct sort_buffer *sort_buffer)
{
    return sort_buffer->splitters ? BUCKETS : 1;
}

static void end_allocators(struct sort_buffer *sort_buffer)
{
    for (size_t i = 0; i < SORT_BUFFER_ALLOCATORS; i++) {
        slab_release(sort_buffer->allocators[i].slab);
        sort_buffer->allocators[i] = (struct slab_allocator){0};
    }
}

static void drop_rows(struct sort_buffer *sort_buffer)
{
    for (size_t i = 0; i < count_buckets(sort_buffer); i++)
        bucket_release(&sort_buffer->buckets[i]);
    end_allocators(sort_buffer);
    budget_give_back(sort_buffer->budget, sort_buffer->taken);
    sort_buffer->taken = sort_buffer->count = sort_buffer->sortable = sort_buffer->arenas_size = 0;
}

static void drop_splitters(struct sort_buffer *sort_buffer)
{
    if (sort_buffer->splitters)
        memory_free(sort_buffer->buckets);
    sort_buffer->splitters = NULL;
    sort_buffer->buckets = &sort_buffer->only;
}

void sort_buffer_release(struct sort_buffer *sort_buffer)
{
    drop_rows(sort_buffer);
    drop_splitters(sort_buffer);
    bucket_release(&sort_buffer->only);
    runs_release(&sort_buffer->runs);
}

static int spill_bucket(struct sort_buffer *sort_buffer, struct bucket *bucket)
{
    int err = bucket_sort(bucket, 1);

    if (!err)
        err = runs_add(&sort_buffer->runs, (struct sort_list){bucket->items, bucket->count});
    bucket_release(bucket);
    return err;
}

int sort_buffer_spill(struct sort_buffer *sort_buffer)
{
    int err = 0;

    trace_path("spill");
    for (size_t i = 0; i < count_buckets(sort_buffer) && !err; i++)
        err = spill_bucket(sort_buffer, &sort_buffer->buckets[i]);
    if (!err && sort_buffer->count)
        err = runs_end_run(&sort_buffer->runs);
    drop_rows(sort_buffer);
    return err;
}

/* The size of the new slab that an allocator needs for an arena; 0 if its current one will do. */
static size_t next_slab_size(const struct slab_allocator *allocator, size_t arena)
{
    if (allocator->left >= arena)
        return 0;

    /* Huge ones grow too, if slowly, since a process may have only so many mappings. */
    size_t usual = allocator->total < SLAB_HUGE / 2
                       ? allocator->total / 2
                       : (allocator->total / SLAB_HUGE / SLABS_OF_A_SIZE + 1) * SLAB_HUGE;
    return max(usual, sizeof(struct slab) + arena);
}

static int start_slab(struct slab_allocator *allocator, size_t size)
{
    struct slab *slab = slab_new(size);

    if (!slab)
        return ENOMEM;
    slab_release(allocator->slab);
    *allocator = (struct slab_allocator){slab, size - sizeof *slab, allocator->total + size};
    return 0;
}

/* Charges the budget for a slab, and for each thread to sort a bucket as big as the open one. */
static bool charge(struct sort_buffer *sort_buffer, size_t slab_size)
{
    size_t sortable =
        max(sort_buffer->sortable,
            min(sort_buffer->count, sort_buffer->budget->threads * sort_buffer->open->count));
    size_t size = slab_size + (sortable - sort_buffer->sortable) * SORTING_SIZE;

    if (size && !budget_take(sort_buffer->budget, size,
                             sort_buffer->taken < ALWAYS_ALLOWED || !sort_buffer->count))
        return false;
    sort_buffer->taken += size;
    sort_buffer->sortable = sortable;
    return true;
}

int sort_buffer_make_room(struct sort_buffer *sort_buffer, size_t room)
{
    size_t range = (size_t)(sort_buffer->open - sort_buffer->buckets);
    struct slab_allocator *allocator =
        &sort_buffer->allocators[range * SORT_BUFFER_ALLOCATORS / BUCKETS];
    /* Large rows come several to an arena, so that little of it is wasted. */
    size_t arena = max(max(room, ARENA_SIZE), min(ARENA_ROWS_MIN * room, SLAB_HUGE / 16));
    int err = 0;

    arena = max(room, min(arena, sort_row_room(thresholds.spill / ARENA_ROWS_MIN)));
    if (sort_buffer->arenas_size > thresholds.spill)
        err = sort_buffer_spill(sort_buffer);
    if (allocator->left >= room)
        arena = min(arena, allocator->left);
    while (!err && !charge(sort_buffer, next_slab_size(allocator, arena)))
        err = sort_buffer_spill(sort_buffer);
    if (!err && allocator->left < arena)
        err = start_slab(allocator, next_slab_size(allocator, arena));
    if (err)
        return err;

    char *start = (char *)allocator->slab + allocator->slab->size - allocator->left;
    allocator->left -= arena;
    sort_buffer->arenas_size += arena;
    return bucket_add_arena(sort_buffer->open, allocator->slab, start, arena);
}

static int copy_row(struct sort_buffer *sort_buffer, const struct sort_row *row)
{
    size_t bytes = sort_row_size(row) - sizeof *row;
    struct sort_row *copy;
    int err = sort_buffer_reserve(
        sort_buffer, sort_buffer_bucket_for(sort_buffer, sort_row_key(row)), bytes, &copy);

    if (err)
        return err;
    memcpy(copy, row, sort_row_size(row));
    sort_buffer_add(sort_buffer, bytes);
    return 0;
}

int sort_buffer_divide(struct sort_buffer *sort_buffer, const struct splitters *splitters)
{
    struct bucket *buckets = memory_zeroed(BUCKETS, sizeof *buckets);
    struct bucket *sample = &sort_buffer->only;
    size_t sample_size = sort_buffer->taken;

    if (!buckets)
        return ENOMEM;
    for (size_t i = 0; i < BUCKETS; i++)
        buckets[i].depth = splitters_depth(splitters, i);
    end_allocators(sort_buffer);
    sort_buffer->splitters = splitters;
    sort_buffer->buckets = buckets;
    sort_buffer->taken = sort_buffer->count = sort_buffer->sortable = sort_buffer->arenas_size = 0;

    int err = 0;
    for (size_t i = 0; i < sample->count && !err; i++)
        err = copy_row(sort_buffer, sample->items[i].row);
    bucket_release(sample);
    budget_give_back(sort_buffer->budget, sample_size);
    return err;
}

int sort_buffer_unite(struct sort_buffer *sort_buffer)
{
    int err = 0;

    for (size_t i = 0; sort_buffer->splitters && i < BUCKETS && !err; i++)
        err = bucket_absorb(&sort_buffer->only, &sort_buffer->buckets[i]);
    if (!err)
        drop_splitters(sort_buffer);
    return err;
}

int sort_buffer_add_gap(struct sort_buffer *sort_buffer)
{
    return sort_buffer->splitters ? 0 : bucket_add_gap(&sort_buffer->only);
}

int sort_buffer_absorb(struct sort_buffer *sort_buffer, struct sort_buffer *other)
{
    int err = runs_absorb(&sort_buffer->runs, &other->runs);

    for (size_t i = 0; i < count_buckets(sort_buffer) && !err; i++)
        err = bucket_absorb(&sort_buffer->buckets[i], &other->buckets[i]);
    end_allocators(sort_buffer);
    sort_buffer->count += other->count;
    sort_buffer->taken += other->taken;
    other->taken = 0;
    sort_buffer_release(other);
    return err;
}

size_t sort_buffer_borrow(struct sort_buffer *sort_buffer, size_t size)
{
    while (!budget_take(sort_buffer->budget, size, size <= ALWAYS_ALLOWED))
        size = max(size / 2, ALWAYS_ALLOWED);
    sort_buffer->taken += size;
    slab_drop_spares(size);
    return size;
}

size_t sort_buffer_fullest(const struct sort_buffer *sort_buffer)
{
    size_t most = 0;

    for (size_t i = 0; i < count_buckets(sort_buffer); i++)
        most = max(most, sort_buffer->buckets[i].count);
    return most;
}
