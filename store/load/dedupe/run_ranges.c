#include "load/dedupe/run_ranges.h"

#include <errno.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/thresholds.h"
#include "base/varint.h"
#include "load/dedupe/sort.h"
#include "storage/kv/kv_key.h"

enum {
    RUNS_AT_ONCE_MIN = 4,
    READ_AGAIN_SHARE = 8, /* if memory allows, a range is this many times what it reads again */
    HEADS_AT_ONCE = 4 << 10,
    /* What is read ahead must stay in the page cache until it is wanted. */
    FETCH_SHARE_OF_MEMORY = 16,
    FETCH_SIZE_MIN = 16 << 10,
    FETCH_SIZE_MAX = 128 << 10,
};

struct frame_place {
    const struct scratch *file;
    struct frame_head head;
};

struct keyed_head {
    struct frame_head head;
    struct buffer keys;
};

struct run_cursor {
    struct run rest;
    uint64_t fetched;     /* how far the disk has been asked to read the frames */
    struct buffer heads;  /* some that come before `rest` */
    struct unpack unread; /* in those */
    struct keyed_head taken;
    struct keyed_head next;
};

static struct slice first_key(const struct keyed_head *frame)
{
    return (struct slice){frame->keys.data, frame->head.first_key_size};
}

static struct slice last_key(const struct keyed_head *frame)
{
    return slice_after(buffer_slice(&frame->keys), frame->head.first_key_size);
}

/* Has at least one whole head in `unread`, unless the run has none left. */
static int read_heads(const struct scratch *heads, struct run_cursor *cursor)
{
    struct run *rest = &cursor->rest;
    const size_t unread = (size_t)(cursor->unread.end - cursor->unread.at);

    if (unread >= sizeof(struct frame_head) + (size_t)2 * ENCODED_KEY_MAX ||
        rest->heads_from == rest->heads_to)
        return 0;

    const size_t size = min(HEADS_AT_ONCE - unread, rest->heads_to - rest->heads_from);
    buffer_drop(&cursor->heads, cursor->heads.size - unread);

    char *end = buffer_reserve(&cursor->heads, size);
    const int err = end ? scratch_read(heads, end, size, rest->heads_from) : error_plain(ENOMEM);
    cursor->heads.size += err ? 0 : size;
    cursor->unread = unpack_of(buffer_slice(&cursor->heads));
    rest->heads_from += size;
    scratch_prefetch(heads, rest->heads_from, HEADS_AT_ONCE);
    return err;
}

static int take_head(struct unpack *in, struct keyed_head *frame)
{
    slice_put((char *)&frame->head, unpack_bytes(in, sizeof frame->head));
    buffer_set(&frame->keys,
               unpack_bytes(in, (size_t)frame->head.first_key_size + frame->head.last_key_size));
    assert(!in->failed);
    return buffer_status(&frame->keys);
}

/* Explicit read-ahead: the kernel cannot see that interleaved reads are sequential in each run. */
static void fetch_ahead(const struct scratch *frames, size_t fetch_size, struct run_cursor *cursor)
{
    const struct frame_head *head = &cursor->next.head;

    if (cursor->fetched >= min(head->offset + fetch_size, cursor->rest.frames_to))
        return;
    cursor->fetched = max(cursor->fetched, head->offset);

    const uint64_t size = min(fetch_size, cursor->rest.frames_to - cursor->fetched);
    scratch_prefetch(frames, cursor->fetched, size);
    cursor->fetched += size;
}

/* Reads the head of a run's next frame, if it has one, and queues the run by its first key. */
static int advance(struct run_ranges *ranges, struct run_cursor *cursor)
{
    const struct run_files *files = runs_files(ranges->runs, &cursor->rest);
    size_t low = 0;

    int err = read_heads(&files->heads, cursor);
    if (err || !unpack_has_more(&cursor->unread))
        return err;
    err = take_head(&cursor->unread, &cursor->next);
    if (err)
        return err;
    fetch_ahead(&files->frames, ranges->fetch_size, cursor);

    for (size_t high = ranges->queued; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (slice_compare(first_key(&ranges->queue[middle]->next), first_key(&cursor->next)) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    memmove(ranges->queue + low + 1, ranges->queue + low,
            (ranges->queued++ - low) * sizeof(struct run_cursor *));
    ranges->queue[low] = cursor;
    return 0;
}

void run_ranges_release(struct run_ranges *ranges)
{
    for (size_t i = 0; i < ranges->count; i++) {
        buffer_release(&ranges->cursors[i].heads);
        buffer_release(&ranges->cursors[i].taken.keys);
        buffer_release(&ranges->cursors[i].next.keys);
    }
    memory_free(ranges->cursors);
    memory_free(ranges->queue);
    *ranges = (struct run_ranges){ranges->runs, ranges->size_min, ranges->size_max};
}

static int start_among(struct run_ranges *ranges, size_t first, size_t count)
{
    int err = 0;

    run_ranges_release(ranges);
    ranges->cursors = memory_zeroed(count, sizeof *ranges->cursors);
    ranges->queue = memory_zeroed(count, sizeof(struct run_cursor *));
    if (!ranges->cursors || !ranges->queue)
        return ENOMEM;
    ranges->count = count;
    ranges->fetch_size =
        min(max(memory_available() / FETCH_SHARE_OF_MEMORY / max(count, 1), FETCH_SIZE_MIN),
            FETCH_SIZE_MAX);
    for (size_t i = 0; i < count && !err; i++) {
        const struct run_files *files = runs_files(ranges->runs, &ranges->runs->runs[first + i]);

        scratch_stop_read_ahead(&files->frames);
        scratch_stop_read_ahead(&files->heads);
        ranges->cursors[i].rest = ranges->runs->runs[first + i];
        err = advance(ranges, &ranges->cursors[i]);
    }
    return err;
}

static int add_frame(const struct run_ranges *ranges, const struct run_cursor *cursor,
                     struct run_range *range)
{
    if (memory_grow(&range->frames, &range->frame_capacity, range->frame_count + 1,
                    sizeof *range->frames))
        return ENOMEM;
    range->frames[range->frame_count++] =
        (struct frame_place){&runs_files(ranges->runs, &cursor->rest)->frames, cursor->taken.head};
    range->bytes += cursor->taken.head.size;
    range->row_count += cursor->taken.head.rows;
    return 0;
}

static size_t footprint(const struct run_range *range)
{
    return range->bytes + 2 * range->row_count * sizeof *range->items;
}

int run_ranges_next(struct run_ranges *ranges, struct buffer *bound, struct run_range *range)
{
    int err = 0;

    range->frame_count = range->bytes = range->row_count = 0;
    for (size_t i = 0; i < ranges->count && !err; i++)
        if (bound->size &&
            slice_compare(last_key(&ranges->cursors[i].taken), buffer_slice(bound)) >= 0)
            err = add_frame(ranges, &ranges->cursors[i], range);

    const size_t again = footprint(range);
    const size_t wanted =
        max(min(max(again * READ_AGAIN_SHARE, ranges->size_min), ranges->size_max), 2 * again);
    for (struct slice taken_key = {0}; !err && ranges->queued;) {
        struct run_cursor *cursor = ranges->queue[ranges->queued - 1];
        const struct keyed_head next = cursor->next;

        if (taken_key.size && footprint(range) >= wanted &&
            !slice_equal(first_key(&next), taken_key)) {
            buffer_set(bound, first_key(&next));
            return buffer_status(bound);
        }
        cursor->next = cursor->taken;
        cursor->taken = next;
        taken_key = first_key(&next);
        ranges->queued--;
        err = add_frame(ranges, cursor, range);
        if (!err)
            err = advance(ranges, cursor);
    }
    bound->size = 0;
    return err;
}

static int read_frame(struct run_range *range, const struct frame_place *frame, char *into)
{
    const struct frame_head *head = &frame->head;

    if (head->stored_size == head->size)
        return scratch_read(frame->file, into, head->size, head->offset);
    if (!buffer_reserve(&range->packed, head->stored_size))
        return error_plain(ENOMEM);

    const int err = scratch_read(frame->file, range->packed.data, head->stored_size, head->offset);
    return err ? err
               : decompress_lz4_at((struct slice){range->packed.data, head->stored_size}, into,
                                   head->size);
}

/* Lists those rows of the frame at the end of `range->rows` that are in the range. */
static int list_rows(struct run_range *range, size_t frame_size, struct slice from, struct slice to,
                     size_t *count)
{
    const size_t end = range->rows.size + frame_size;
    uint64_t duplicates = 0;

    for (size_t at = range->rows.size; at < end;) {
        const struct sort_row *row = (const struct sort_row *)(range->rows.data + at);

        if (row->kind == SORT_ROW_COUNT) {
            duplicates = row->line;
            at += sizeof *row;
            continue;
        }
        if (to.size && slice_compare(sort_row_key(row), to) >= 0)
            break;
        if (from.size && slice_compare(sort_row_key(row), from) >= 0)
            from.size = 0;
        if (!from.size)
            range->items[(*count)++] = (struct sort_item){.row = row};
        if (duplicates &&
            (number_list_add(&range->counted, at) || number_list_add(&range->counts, duplicates)))
            return ENOMEM;
        duplicates = 0;
        at += sort_row_size(row);
    }
    range->rows.size = end;
    return 0;
}

/* Sorting takes the place in each item where its count of duplicates goes. */
static void restore_duplicates(struct run_range *range, size_t count)
{
    for (size_t i = 0; range->counted.count && i < count; i++) {
        const size_t index = number_list_find(
            &range->counted, (uint64_t)((const char *)range->items[i].row - range->rows.data));

        if (index < range->counted.count)
            range->items[i].duplicates = range->counts.items[index];
    }
}

int run_range_load(struct run_range *range, struct slice from, struct slice to,
                   struct sort_list *rows)
{
    const size_t depth = slice_shared_size(from, to);
    size_t count = 0;
    int err = 0;

    range->rows.size = range->counted.count = range->counts.count = 0;
    if (!buffer_reserve(&range->rows, range->bytes) ||
        memory_grow(&range->items, &range->item_capacity, 2 * range->row_count,
                    sizeof *range->items))
        return error_plain(ENOMEM);
    for (size_t i = 0; i < range->frame_count && !err; i++) {
        const size_t first = count;

        err = read_frame(range, &range->frames[i], range->rows.data + range->rows.size);
        if (!err)
            err = list_rows(range, range->frames[i].head.size, from, to, &count);
        for (size_t item = first; item < count; item++)
            range->items[item].prefix = sort_prefix(sort_row_key(range->items[item].row), depth);
    }
    if (err)
        return err;
    sort_items(range->items, range->items + count, count, depth, 1);
    restore_duplicates(range, count);
    *rows = (struct sort_list){range->items, count};
    return 0;
}

void run_range_release(struct run_range *range)
{
    memory_free(range->frames);
    buffer_release(&range->rows);
    buffer_release(&range->packed);
    memory_free(range->items);
    number_list_release(&range->counted);
    number_list_release(&range->counts);
    *range = (struct run_range){0};
}

/* Merges the runs that `ranges` has started on into one new run. */
static int merge_into_run(struct run_ranges *ranges, struct runs *runs)
{
    struct run_range range = {0};
    struct buffer from = {0};
    struct buffer to = {0};
    struct sort_list rows;
    int err;

    trace_path("run merge");
    do {
        buffer_set(&from, buffer_slice(&to));
        err = from.failed ? buffer_status(&from) : run_ranges_next(ranges, &to, &range);
        if (!err)
            err = run_range_load(&range, buffer_slice(&from), buffer_slice(&to), &rows);
        if (!err)
            err = runs_add(runs, rows);
    } while (!err && to.size);
    run_range_release(&range);
    buffer_release(&from);
    buffer_release(&to);
    return err ? err : runs_end_run(runs);
}

int run_ranges_start(struct run_ranges *ranges, struct runs *runs, size_t size_min, size_t size_max)
{
    const size_t most = max(size_max / MEMORY_FOR_A_RUN, RUNS_AT_ONCE_MIN);
    size_t first = 0;

    *ranges = (struct run_ranges){runs, size_min, size_max};
    while (runs->count - first > most) {
        const size_t count = min(most, runs->count - first - most + 1);

        int err = start_among(ranges, first, count);
        if (!err)
            err = merge_into_run(ranges, runs);
        if (err)
            return err;
        first += count;
    }
    return start_among(ranges, first, runs->count - first);
}
