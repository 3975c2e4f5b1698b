#include "load/dedupe/dedupe.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/thresholds.h"

enum {
    ROWS_WORTH_THREADS = 1 << 16,
    KEY_RANGES_WANTED = 32,
    /* With less, too much is wasted: each allocator of each thread may hold a near-empty slab. */
    BUDGET_WORTH_DIVIDING = 128 << 20,
};

static size_t key_range_rows_min(void)
{
    return max(thresholds.sample / 2, 1);
}

void dedupe_init(struct dedupe *dedupe, struct budget *budget, int scratch_directory)
{
    *dedupe = (struct dedupe){0};
    sort_buffer_init(&dedupe->sort_buffer, budget, scratch_directory);
}

void dedupe_release(struct dedupe *dedupe)
{
    run_ranges_release(&dedupe->run_ranges);
    sort_buffer_release(&dedupe->sort_buffer);
    memory_free(dedupe->splitters);
    buffer_release(&dedupe->bound);
    dedupe->splitters = NULL;
    dedupe->has_split = false;
    dedupe->next = 0;
}

int dedupe_partition_by_sample(struct dedupe *dedupe)
{
    struct sort_buffer *sort_buffer = &dedupe->sort_buffer;
    struct bucket *sample = &sort_buffer->only;

    if (sample->count <= thresholds.sample / 4 ||
        sort_buffer->budget->for_rows < BUDGET_WORTH_DIVIDING)
        return 0;
    int err = bucket_sort(sample, 1);
    if (err || sample->came_in_order)
        return err;

    dedupe->splitters = memory_new(sizeof *dedupe->splitters);
    if (!dedupe->splitters)
        return ENOMEM;
    trace_path("partition");
    splitters_init(dedupe->splitters, sample->items, sample->count);
    return sort_buffer_divide(sort_buffer, dedupe->splitters);
}

int dedupe_fork(const struct dedupe *dedupe, struct sort_buffer *sort_buffer)
{
    sort_buffer_init(sort_buffer, dedupe->sort_buffer.budget,
                     dedupe->sort_buffer.runs.own.frames.directory);
    sort_buffer->runs.combines = dedupe->sort_buffer.runs.combines;
    return dedupe->splitters ? sort_buffer_divide(sort_buffer, dedupe->splitters) : 0;
}

static int finish_runs(struct dedupe *dedupe)
{
    struct sort_buffer *sort_buffer = &dedupe->sort_buffer;
    const struct budget *budget = sort_buffer->budget;

    const int err = sort_buffer_spill(sort_buffer);
    if (err)
        return err;

    const size_t wanted = max(2 * sort_buffer->runs.count * MEMORY_FOR_A_RUN, budget->buffer_size);
    const size_t share =
        sort_buffer_borrow(sort_buffer, min(wanted * budget->threads, budget->for_rows)) /
        budget->threads;
    return run_ranges_start(&dedupe->run_ranges, &sort_buffer->runs,
                            min(budget->buffer_size, thresholds.spill),
                            min(share, thresholds.spill));
}

int dedupe_finish(struct dedupe *dedupe)
{
    struct sort_buffer *sort_buffer = &dedupe->sort_buffer;

    if (sort_buffer->runs.count)
        return finish_runs(dedupe);
    /* Keep the buckets only if they are balanced: the sample may have been unlike the rest. */
    if (sort_buffer->splitters &&
        sort_buffer_fullest(sort_buffer) <= sort_buffer->count / sort_buffer->budget->threads)
        return 0;

    int err = sort_buffer_unite(sort_buffer);
    return err ? err
               : bucket_sort(&sort_buffer->only,
                             sort_buffer->count >= ROWS_WORTH_THREADS ? parallel_processors() : 1);
}

/*
 * Moves the next buckets to the key range, whose thread will sort and free them. Small buckets are
 * combined, since every boundary between key ranges forces a block to be rebuilt.
 */
static int take_buckets(struct dedupe *dedupe, struct key_range *key_range)
{
    const uint64_t *bounds = dedupe->splitters->bounds;
    struct bucket *buckets = dedupe->sort_buffer.buckets;
    int err = 0;

    key_range->bucket.depth = SIZE_MAX;
    do {
        key_range->bucket.depth = min(key_range->bucket.depth, buckets[dedupe->next].depth);
        err = bucket_absorb(&key_range->bucket, &buckets[dedupe->next++]);
    } while (!err && dedupe->next < BUCKETS &&
             (key_range->bucket.count < key_range_rows_min() ||
              bounds[dedupe->next] == bounds[dedupe->next - 1]));
    splitters_start(dedupe->splitters, dedupe->next, &dedupe->bound);
    return err;
}

static void take_from_bucket(struct dedupe *dedupe, struct key_range *key_range)
{
    const struct sort_item *items = dedupe->sort_buffer.only.items;
    size_t count = dedupe->sort_buffer.count;
    size_t start = dedupe->next;
    size_t end = min(start + max(count / KEY_RANGES_WANTED, key_range_rows_min()), count);

    while (end < count &&
           slice_equal(sort_row_key(items[end].row), sort_row_key(items[end - 1].row)))
        end++;
    key_range->rows = (struct sort_list){count ? items + start : NULL, end - start};
    dedupe->next = end;
    buffer_set(&dedupe->bound, end < count ? sort_row_key(items[end].row) : (struct slice){0});
}

int dedupe_next_key_range(struct dedupe *dedupe, struct key_range *key_range, bool *found)
{
    int err = 0;

    *found = !dedupe->has_split || dedupe->bound.size;
    if (!*found)
        return 0;
    dedupe->has_split = true;
    buffer_set(&key_range->bounds, buffer_slice(&dedupe->bound));
    if (dedupe->sort_buffer.runs.count)
        err = run_ranges_next(&dedupe->run_ranges, &dedupe->bound, &key_range->spilled);
    else if (dedupe->sort_buffer.splitters)
        err = take_buckets(dedupe, key_range);
    else
        take_from_bucket(dedupe, key_range);

    size_t from_size = key_range->bounds.size;
    buffer_add_slice(&key_range->bounds, buffer_slice(&dedupe->bound));
    key_range->from = (struct slice){key_range->bounds.data, from_size};
    key_range->to = slice_after(buffer_slice(&key_range->bounds), from_size);
    return err || (!dedupe->bound.failed && !key_range->bounds.failed) ? err : error_plain(ENOMEM);
}

int key_range_sort(struct key_range *key_range)
{
    if (key_range->spilled.frame_count)
        return run_range_load(&key_range->spilled, key_range->from, key_range->to,
                              &key_range->rows);
    if (!key_range->bucket.count)
        return 0;

    int err = bucket_sort(&key_range->bucket, 1);
    key_range->rows =
        (struct sort_list){key_range->bucket.items, err ? 0 : key_range->bucket.count};
    return err;
}

void key_range_clear(struct key_range *key_range)
{
    bucket_release(&key_range->bucket);
    key_range->rows.count = 0;
}

void key_range_release(struct key_range *key_range)
{
    key_range_clear(key_range);
    run_range_release(&key_range->spilled);
    buffer_release(&key_range->bounds);
}
