#include "load/dedupe/runs.h"

#include <errno.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/memory.h"

enum {
    FETCH_SIZE = 256 << 10,
    /* Linux starts writeback at a tenth of memory dirty, and each worker has its own scratch. */
    PLAIN_SHARE_OF_MEMORY = 64,
};

void runs_init(struct runs *runs, int scratch_directory)
{
    *runs = (struct runs){.plain_limit = memory_available() / PLAIN_SHARE_OF_MEMORY};
    scratch_init(&runs->scratch, scratch_directory);
}

void runs_release(struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        buffer_release(&runs->runs[i].window);
    for (size_t i = 0; i < runs->absorbed_count; i++)
        scratch_release(&runs->absorbed[i]);
    memory_free(runs->absorbed);
    memory_free(runs->runs);
    buffer_release(&runs->frame);
    buffer_release(&runs->packed);
    scratch_release(&runs->scratch);
    combination_release(&runs->combination);
    number_list_release(&runs->lines);

    const bool combines = runs->combines;
    runs_init(runs, runs->scratch.directory);
    runs->combines = combines;
}

static int write_frame(struct runs *runs)
{
    struct slice rows = buffer_slice(&runs->frame);
    struct slice stored = rows;

    if (runs->frame.failed)
        return buffer_status(&runs->frame);
    runs->frame.size = runs->packed.size = 0;
    if (scratch_size(&runs->scratch) >= runs->plain_limit && compress_lz4(rows, &runs->packed) &&
        runs->packed.size < rows.size)
        stored = buffer_slice(&runs->packed);

    struct frame_head head = {(uint32_t)rows.size, (uint32_t)stored.size};
    int err = scratch_add(&runs->scratch, (struct slice){(const char *)&head, sizeof head});
    return err ? err : scratch_add(&runs->scratch, stored);
}

static int add_row(struct runs *runs, struct sort_item winner)
{
    const struct sort_row count = {.kind = SORT_ROW_COUNT, .line = winner.duplicates};
    const size_t size = sort_row_size(winner.row);
    bool is_full = runs->frame.size && runs->frame.size + sizeof count + size > RUN_WINDOW;
    int err = is_full ? write_frame(runs) : 0;

    if (winner.duplicates)
        buffer_add(&runs->frame, &count, sizeof count);
    buffer_add(&runs->frame, winner.row, size);
    return err;
}

/* The rows that are dropped count as duplicates of the first that is not. */
static NOINLINE int add_contributors(struct runs *runs, struct sort_list rows, uint64_t duplicates)
{
    int err = combination_reset(&runs->combination, 0);
    if (!err)
        err = combination_add_rows(&runs->combination, rows);
    if (!err)
        err = combination_list_lines(&runs->combination, &runs->lines);

    uint64_t dropped = duplicates + 1;
    for (size_t i = 0; i < rows.count; i++)
        dropped -= number_list_has(&runs->lines, rows.items[i].row->line);
    for (size_t i = 0; i < rows.count && !err; i++) {
        if (number_list_has(&runs->lines, rows.items[i].row->line)) {
            err =
                add_row(runs, (struct sort_item){.duplicates = dropped, .row = rows.items[i].row});
            dropped = 0;
        }
    }
    return err;
}

int runs_add(struct runs *runs, struct sort_list rows)
{
    int err = 0;

    while (!err && rows.count) {
        const struct sort_list before = rows;
        const struct sort_item winner = sort_list_take_winner(&rows);

        err = runs->combines && before.count - rows.count > 1
                  ? add_contributors(runs, sort_list_taken(before, rows), winner.duplicates)
                  : add_row(runs, winner);
    }
    return err;
}

int runs_end_run(struct runs *runs)
{
    int err = write_frame(runs);

    if (err)
        return err;
    if (memory_grow(&runs->runs, &runs->capacity, runs->count + 1, sizeof *runs->runs))
        return ENOMEM;
    runs->runs[runs->count++] =
        (struct run){.next = runs->ended, .end = scratch_size(&runs->scratch)};
    runs->ended = scratch_size(&runs->scratch);
    return 0;
}

int runs_absorb(struct runs *runs, struct runs *other)
{
    if (!other->count)
        return 0;
    if (memory_grow(&runs->runs, &runs->capacity, runs->count + other->count, sizeof *runs->runs) ||
        memory_grow(&runs->absorbed, &runs->absorbed_capacity, runs->absorbed_count + 1,
                    sizeof *runs->absorbed))
        return ENOMEM;
    runs->absorbed[runs->absorbed_count++] = other->scratch;
    scratch_init(&other->scratch, other->scratch.directory);
    for (size_t i = 0; i < other->count; i++) {
        other->runs[i].file = runs->absorbed_count;
        runs->runs[runs->count++] = other->runs[i];
    }
    runs_release(other);
    return 0;
}

/* Explicit readahead: the kernel cannot see that interleaved reads are sequential in each run. */
static void fetch_ahead(const struct scratch *scratch, struct run *run)
{
    if (run->fetched >= min(run->next + FETCH_SIZE, run->end))
        return;
    run->fetched = max(run->fetched, run->next);

    uint64_t size = min(FETCH_SIZE, run->end - run->fetched);
    scratch_prefetch(scratch, run->fetched, size);
    run->fetched += size;
}

/* Reads `size` bytes, and the head of the frame after them if there is one. */
static int read_frame_bytes(const struct scratch *scratch, struct run *run, size_t size,
                            struct buffer *into)
{
    size_t whole = min(size + sizeof run->coming, run->end - run->next);

    into->size = 0;
    if (!buffer_reserve(into, whole))
        return error_plain(ENOMEM);
    fetch_ahead(scratch, run);

    int err = scratch_read(scratch, into->data, whole, run->next);
    run->next += whole;
    run->coming = (struct frame_head){0};
    memcpy(&run->coming, into->data + size, whole - size);
    into->size = size;
    return err;
}

/* Leaves the window empty at the run's end. */
static NOINLINE int read_frame(struct runs *runs, struct run *run)
{
    const struct scratch *scratch = run->file ? &runs->absorbed[run->file - 1] : &runs->scratch;
    bool is_first = !run->coming.size;

    run->used = 0;
    if (run->next == run->end) {
        buffer_release(&run->window);
        return 0;
    }
    int err = is_first ? read_frame_bytes(scratch, run, 0, &run->window) : 0;
    if (err)
        return err;

    const struct frame_head head = run->coming;
    if (head.stored_size == head.size)
        return read_frame_bytes(scratch, run, head.size, &run->window);
    err = read_frame_bytes(scratch, run, head.stored_size, &runs->packed);
    return err ? err : decompress_lz4(buffer_slice(&runs->packed), head.size, &run->window);
}

int runs_advance(struct runs *runs, struct run *run)
{
    int err = run->used == run->window.size ? read_frame(runs, run) : 0;

    run->head = (struct sort_item){0};
    if (err || !run->window.size)
        return err;

    const struct sort_row *row = (const struct sort_row *)(run->window.data + run->used);
    if (row->kind == SORT_ROW_COUNT) {
        run->head.duplicates = row->line;
        run->used += sizeof *row;
        row = (const struct sort_row *)row->bytes;
    }
    run->head.row = row;
    run->used += sort_row_size(row);
    /* There are too many runs for the hardware prefetcher to follow. */
    for (size_t line = 1; line <= 4; line++)
        __builtin_prefetch((const char *)row + 64 * line);
    return 0;
}
