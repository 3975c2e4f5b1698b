#include "view/partition_index.h"

#include <assert.h>
#include <errno.h>

#include "base/error.h"

enum {
    READ_SIZE = 4 << 10,
    RUNS_IN_A_MERGE = 16,
};

struct record_head {
    struct partition_meta meta;
    size_t path_size;
    size_t extents_size;
};

struct partition_extent partition_extent(const struct partition *partition, size_t index)
{
    struct partition_extent extent;

    assert(index < partition_extent_count(partition));
    memcpy(&extent, partition->extents.data + index * sizeof extent, sizeof extent);
    return extent;
}

int partition_add_record(struct scratch *records, const struct partition *partition)
{
    struct record_head head = {partition->meta, partition->path.size, partition->extents.size};
    int err = scratch_add(records, (struct slice){(const char *)&head, sizeof head});

    if (!err)
        err = scratch_add(records, partition->path);
    return err ? err : scratch_add(records, partition->extents);
}

/* Gives the next `size` bytes of the run, without moving past them. */
static int peek(struct partition_cursor *cursor, size_t size, const char **bytes)
{
    const struct partition_run *rest = &cursor->rest;
    struct buffer *window = &cursor->window;

    if (!window->data || rest->start < cursor->window_start ||
        rest->start + size > cursor->window_start + window->size) {
        size_t wanted = min(max(size, READ_SIZE), rest->end - rest->start);

        window->size = 0;
        if (!buffer_reserve(window, wanted))
            return error_plain(ENOMEM);
        int err = scratch_read(rest->records, window->data, wanted, rest->start);
        if (err)
            return err;
        window->size = wanted;
        cursor->window_start = rest->start;
    }
    *bytes = window->data + (rest->start - cursor->window_start);
    return 0;
}

int partition_cursor_next(struct partition_cursor *cursor)
{
    struct record_head head;
    const char *record = NULL;

    cursor->has_partition = false;
    if (cursor->rest.start == cursor->rest.end)
        return 0;
    int err = peek(cursor, sizeof head, &record);
    if (err)
        return err;
    memcpy(&head, record, sizeof head);

    size_t size = sizeof head + head.path_size + head.extents_size;
    err = peek(cursor, size, &record);
    if (err)
        return err;
    cursor->partition = (struct partition){
        .meta = head.meta,
        .path = {record + sizeof head, head.path_size},
        .extents = {record + sizeof head + head.path_size, head.extents_size},
    };
    cursor->has_partition = true;
    cursor->rest.start += size;
    return 0;
}

static size_t count_records(const struct partition_index *index)
{
    return scratch_size(&index->offsets) / sizeof(uint64_t);
}

/* Moves to a record by its number, from 0, or to the end. */
static int move_to(struct partition_cursor *cursor, const struct partition_index *index,
                   size_t number)
{
    uint64_t end = scratch_size(&index->records);
    uint64_t start = end;
    int err = 0;

    if (number < count_records(index))
        err = scratch_read(&index->offsets, &start, sizeof start, number * sizeof start);
    cursor->rest = (struct partition_run){&index->records, start, end};
    return err ? err : partition_cursor_next(cursor);
}

int partition_cursor_seek(struct partition_cursor *cursor, const struct partition_index *index,
                          struct slice path)
{
    size_t low = 0;

    for (size_t high = count_records(index); low < high;) {
        size_t middle = low + (high - low) / 2;
        int err = move_to(cursor, index, middle);

        if (err)
            return err;
        if (slice_compare(cursor->partition.path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return move_to(cursor, index, low);
}

void partition_cursor_release(struct partition_cursor *cursor)
{
    buffer_release(&cursor->window);
}

/* A k-way merge of runs. It yields partitions in path order, each with its rows from all runs. */
struct merge_run {
    struct partition_cursor cursors[RUNS_IN_A_MERGE];
    size_t count;
    struct buffer path; /* this and `extents` back the partition last returned */
    struct buffer extents;
};

static void append_rows(struct partition_meta *meta, struct buffer *extents,
                        const struct partition *later)
{
    for (size_t i = 0; i < partition_extent_count(later); i++) {
        struct partition_extent extent = partition_extent(later, i);

        extent.start += meta->size;
        buffer_add(extents, &extent, sizeof extent);
    }
    meta->size += later->meta.size;
    meta->rows += later->meta.rows;
    meta->newest = max(meta->newest, later->meta.newest);
    meta->changed_in_batch = later->meta.changed_in_batch;
}

static bool is_at(const struct partition_cursor *cursor, struct slice path)
{
    return cursor->has_partition && slice_equal(cursor->partition.path, path);
}

/* After the last partition it gives one with no rows. */
static int merge_next(struct merge_run *merge_run, struct partition *merged)
{
    const struct slice *least = NULL;

    *merged = (struct partition){0};
    for (size_t i = 0; i < merge_run->count; i++) {
        const struct partition_cursor *cursor = &merge_run->cursors[i];

        if (cursor->has_partition && (!least || slice_compare(cursor->partition.path, *least) < 0))
            least = &cursor->partition.path;
    }
    if (!least)
        return 0;
    buffer_set(&merge_run->path, *least);
    merged->path = buffer_slice(&merge_run->path);
    merge_run->extents.size = 0;

    int err = buffer_status(&merge_run->path);
    for (size_t i = 0; i < merge_run->count && !err; i++) {
        if (!is_at(&merge_run->cursors[i], merged->path))
            continue;
        append_rows(&merged->meta, &merge_run->extents, &merge_run->cursors[i].partition);
        err = partition_cursor_next(&merge_run->cursors[i]);
    }
    merged->extents = buffer_slice(&merge_run->extents);
    return err ? err : buffer_status(&merge_run->extents);
}

/*
 * Keeps the older `changed_in_batch` if the partition is unchanged. Two comparisons are enough: an
 * insert or update raises `newest`, and deletes alone lower the row count.
 */
static int inherit_changed_in_batch(struct partition *partition, struct partition_cursor *older)
{
    const struct partition_meta *old = &older->partition.meta;
    int err = 0;

    while (!err && older->has_partition &&
           slice_compare(older->partition.path, partition->path) < 0)
        err = partition_cursor_next(older);
    if (is_at(older, partition->path) && old->rows == partition->meta.rows &&
        old->newest == partition->meta.newest)
        partition->meta.changed_in_batch = old->changed_in_batch;
    return err;
}

/* Merges runs into one, at the end of `records`. `offsets` and `older` may be NULL. */
static int merge(const struct partition_run *runs, size_t count, struct scratch *records,
                 struct scratch *offsets, const struct partition_index *older)
{
    struct merge_run merge_run = {.count = count};
    struct partition_cursor old = {0};
    struct partition partition;
    int err = older ? move_to(&old, older, 0) : 0;

    for (size_t i = 0; i < count && !err; i++) {
        merge_run.cursors[i].rest = runs[i];
        err = partition_cursor_next(&merge_run.cursors[i]);
    }
    while (!err && !(err = merge_next(&merge_run, &partition)) && partition.meta.rows) {
        uint64_t offset = scratch_size(records);

        err = inherit_changed_in_batch(&partition, &old);
        if (!err && offsets)
            err = scratch_add(offsets, (struct slice){(const char *)&offset, sizeof offset});
        if (!err)
            err = partition_add_record(records, &partition);
    }
    for (size_t i = 0; i < count; i++)
        partition_cursor_release(&merge_run.cursors[i]);
    partition_cursor_release(&old);
    buffer_release(&merge_run.path);
    buffer_release(&merge_run.extents);
    return err;
}

int partition_index_build(struct partition_index *index, struct partition_run *runs, size_t count,
                          const struct partition_index *older)
{
    struct scratch merged;
    int err = 0;

    scratch_init(&merged, index->records.directory);
    while (count > RUNS_IN_A_MERGE && !err) {
        size_t groups = 0;

        for (size_t first = 0; first < count && !err; first += RUNS_IN_A_MERGE) {
            uint64_t start = scratch_size(&merged);

            err = merge(runs + first, min(count - first, RUNS_IN_A_MERGE), &merged, NULL, NULL);
            runs[groups++] = (struct partition_run){&merged, start, scratch_size(&merged)};
        }
        count = groups;
    }
    if (!err)
        err = merge(runs, count, &index->records, &index->offsets, older);
    scratch_release(&merged);
    return err;
}

void partition_index_init(struct partition_index *index, int directory)
{
    scratch_init(&index->records, directory);
    scratch_init(&index->offsets, directory);
}

void partition_index_release(struct partition_index *index)
{
    scratch_release(&index->records);
    scratch_release(&index->offsets);
}
