#include "view/partition_index.h"

#include <assert.h>
#include <errno.h>

#include "base/error.h"

enum {
    READ_SIZE = 4 << 10,
    RUNS_IN_A_MERGE = 16,
};

struct record_head {
    struct partition_facts facts;
    size_t path_size;
    size_t stretches_size;
};

struct stretch partition_stretch(const struct partition *partition, size_t index)
{
    struct stretch stretch;

    assert(index < partition_stretch_count(partition));
    memcpy(&stretch, partition->stretches.data + index * sizeof stretch, sizeof stretch);
    return stretch;
}

int partition_add_record(struct scratch *records, const struct partition *partition)
{
    struct record_head head = {partition->facts, partition->path.size, partition->stretches.size};
    int err = scratch_add(records, (struct text){(const char *)&head, sizeof head});

    if (!err)
        err = scratch_add(records, partition->path);
    return err ? err : scratch_add(records, partition->stretches);
}

/* Gives the next `size` bytes of the run, without moving past them. */
static int peek(struct partition_cursor *cursor, size_t size, const char **bytes)
{
    const struct partition_run *rest = &cursor->rest;
    struct buffer *window = &cursor->window;

    if (!window->data || rest->start < cursor->window_start ||
        rest->start + size > cursor->window_start + window->size) {
        size_t wanted = smaller(larger(size, READ_SIZE), rest->end - rest->start);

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

    size_t size = sizeof head + head.path_size + head.stretches_size;
    err = peek(cursor, size, &record);
    if (err)
        return err;
    cursor->partition = (struct partition){
        .facts = head.facts,
        .path = {record + sizeof head, head.path_size},
        .stretches = {record + sizeof head + head.path_size, head.stretches_size},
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
                          struct text path)
{
    size_t low = 0;

    for (size_t high = count_records(index); low < high;) {
        size_t middle = low + (high - low) / 2;
        int err = move_to(cursor, index, middle);

        if (err)
            return err;
        if (text_compare(cursor->partition.path, path) < 0)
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

/* Gives the partitions of some runs in order, each with its rows from all of them. */
struct merge {
    struct partition_cursor cursors[RUNS_IN_A_MERGE];
    size_t count;
    struct buffer path; /* these two hold the texts of the partition last given */
    struct buffer stretches;
};

/* Release it even if this fails. */
static int merge_init(struct merge *merge, const struct partition_run *runs, size_t count)
{
    int err = 0;

    *merge = (struct merge){.count = count};
    for (size_t i = 0; i < count && !err; i++) {
        merge->cursors[i].rest = runs[i];
        err = partition_cursor_next(&merge->cursors[i]);
    }
    return err;
}

static void merge_release(struct merge *merge)
{
    for (size_t i = 0; i < merge->count; i++)
        partition_cursor_release(&merge->cursors[i]);
    buffer_release(&merge->path);
    buffer_release(&merge->stretches);
}

static void append_rows(struct partition_facts *facts, struct buffer *stretches,
                        const struct partition *later)
{
    for (size_t i = 0; i < partition_stretch_count(later); i++) {
        struct stretch stretch = partition_stretch(later, i);

        stretch.start += facts->size;
        buffer_add(stretches, &stretch, sizeof stretch);
    }
    facts->size += later->facts.size;
    facts->rows += later->facts.rows;
    facts->newest = larger(facts->newest, later->facts.newest);
    facts->touched = later->facts.touched;
}

static bool is_at(const struct partition_cursor *cursor, struct text path)
{
    return cursor->has_partition && text_equal(cursor->partition.path, path);
}

/* After the last partition it gives one with no rows. */
static int merge_next(struct merge *merge, struct partition *merged)
{
    const struct text *least = NULL;

    *merged = (struct partition){0};
    for (size_t i = 0; i < merge->count; i++) {
        const struct partition_cursor *cursor = &merge->cursors[i];

        if (cursor->has_partition && (!least || text_compare(cursor->partition.path, *least) < 0))
            least = &cursor->partition.path;
    }
    if (!least)
        return 0;
    buffer_set(&merge->path, *least);
    merged->path = buffer_text(&merge->path);
    merge->stretches.size = 0;

    int err = buffer_status(&merge->path);
    for (size_t i = 0; i < merge->count && !err; i++) {
        if (!is_at(&merge->cursors[i], merged->path))
            continue;
        append_rows(&merged->facts, &merge->stretches, &merge->cursors[i].partition);
        err = partition_cursor_next(&merge->cursors[i]);
    }
    merged->stretches = buffer_text(&merge->stretches);
    return err ? err : buffer_status(&merge->stretches);
}

/* Merges each group of runs into one, at the end of `records`. */
static int merge_groups(struct partition_run *runs, size_t *count, struct scratch *records)
{
    size_t groups = 0;
    int err = 0;

    for (size_t first = 0; first < *count && !err; first += RUNS_IN_A_MERGE) {
        uint64_t start = scratch_size(records);
        struct partition partition;
        struct merge merge;

        err = merge_init(&merge, runs + first, smaller(*count - first, RUNS_IN_A_MERGE));
        while (!err && !(err = merge_next(&merge, &partition)) && partition.facts.rows)
            err = partition_add_record(records, &partition);
        merge_release(&merge);
        runs[groups++] = (struct partition_run){records, start, scratch_size(records)};
    }
    *count = groups;
    return err;
}

/* A row that comes or changes raises `newest`, and one that only goes lowers the count. */
static int inherit_touch(struct partition *partition, struct partition_cursor *older)
{
    const struct partition_facts *old = &older->partition.facts;
    int err = 0;

    while (!err && older->has_partition && text_compare(older->partition.path, partition->path) < 0)
        err = partition_cursor_next(older);
    if (is_at(older, partition->path) && old->rows == partition->facts.rows &&
        old->newest == partition->facts.newest)
        partition->facts.touched = old->touched;
    return err;
}

static int merge_into_index(struct partition_index *index, const struct partition_run *runs,
                            size_t count, const struct partition_index *older)
{
    struct partition_cursor old = {0};
    struct partition partition;
    struct merge merge;

    int err = merge_init(&merge, runs, count);
    if (!err && older)
        err = move_to(&old, older, 0);
    while (!err && !(err = merge_next(&merge, &partition)) && partition.facts.rows) {
        uint64_t offset = scratch_size(&index->records);

        err = inherit_touch(&partition, &old);
        if (!err)
            err = scratch_add(&index->offsets, (struct text){(const char *)&offset, sizeof offset});
        if (!err)
            err = partition_add_record(&index->records, &partition);
    }
    merge_release(&merge);
    partition_cursor_release(&old);
    return err;
}

int partition_index_build(struct partition_index *index, struct partition_run *runs, size_t count,
                          const struct partition_index *older)
{
    struct scratch merged;
    int err = 0;

    scratch_init(&merged, index->records.directory);
    while (count > RUNS_IN_A_MERGE && !err)
        err = merge_groups(runs, &count, &merged);
    if (!err)
        err = merge_into_index(index, runs, count, older);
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
