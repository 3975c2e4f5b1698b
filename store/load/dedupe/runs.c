#include "load/dedupe/runs.h"

#include <errno.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/thresholds.h"

enum {
    /* Linux starts writeback at a tenth of memory dirty, and each worker has its own scratch. */
    PLAIN_SHARE_OF_MEMORY = 64,
};

static void files_init(struct run_files *files, int scratch_directory)
{
    scratch_init(&files->frames, scratch_directory);
    scratch_init(&files->heads, scratch_directory);
}

static void files_release(struct run_files *files)
{
    scratch_release(&files->frames);
    scratch_release(&files->heads);
}

void runs_init(struct runs *runs, int scratch_directory)
{
    *runs = (struct runs){.plain_limit = memory_available() / PLAIN_SHARE_OF_MEMORY};
    files_init(&runs->own, scratch_directory);
}

void runs_release(struct runs *runs)
{
    for (size_t i = 0; i < runs->absorbed_count; i++)
        files_release(&runs->absorbed[i]);
    memory_free(runs->absorbed);
    memory_free(runs->runs);
    buffer_release(&runs->frame);
    buffer_release(&runs->packed);
    files_release(&runs->own);
    combination_release(&runs->combination);
    number_list_release(&runs->lines);

    const bool combines = runs->combines;
    runs_init(runs, runs->own.frames.directory);
    runs->combines = combines;
}

static struct slice key_at(const struct runs *runs, size_t offset)
{
    return sort_row_key((const struct sort_row *)(runs->frame.data + offset));
}

static int write_frame(struct runs *runs)
{
    const struct slice rows = buffer_slice(&runs->frame);
    const uint64_t offset = scratch_size(&runs->own.frames);
    struct slice stored = rows;

    if (runs->frame.failed || !rows.size)
        return buffer_status(&runs->frame);
    runs->packed.size = 0;
    if (offset >= runs->plain_limit && compress_lz4(rows, &runs->packed) &&
        runs->packed.size < rows.size)
        stored = buffer_slice(&runs->packed);

    const struct slice first = key_at(runs, runs->first_row);
    const struct slice last = key_at(runs, runs->last_row);
    const struct frame_head head = {offset,           (uint32_t)rows.size,  (uint32_t)stored.size,
                                    runs->frame_rows, (uint16_t)first.size, (uint16_t)last.size};
    const struct slice parts[] = {{(const char *)&head, sizeof head}, first, last};

    int err = scratch_add(&runs->own.frames, stored);
    for (size_t i = 0; i < COUNT_OF(parts) && !err; i++)
        err = scratch_add(&runs->own.heads, parts[i]);
    runs->frame.size = runs->frame_rows = 0;
    return err;
}

static void add_row(struct runs *runs, struct sort_item winner)
{
    const struct sort_row count = {.kind = SORT_ROW_COUNT, .line = winner.duplicates};

    if (winner.duplicates)
        buffer_add(&runs->frame, &count, sizeof count);
    runs->last_row = runs->frame.size;
    if (!runs->frame_rows++)
        runs->first_row = runs->last_row;
    buffer_add(&runs->frame, winner.row, sort_row_size(winner.row));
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

        if (runs->combines && before.count - rows.count > 1)
            err = add_contributors(runs, sort_list_taken(before, rows), winner.duplicates);
        else
            add_row(runs, winner);
        if (!err && runs->frame.size >= min(FRAME_SIZE, thresholds.spill / 4))
            err = write_frame(runs);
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
    runs->runs[runs->count++] = (struct run){0, runs->ended, scratch_size(&runs->own.heads),
                                             scratch_size(&runs->own.frames)};
    runs->ended = scratch_size(&runs->own.heads);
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
    runs->absorbed[runs->absorbed_count++] = other->own;
    files_init(&other->own, other->own.frames.directory);
    for (size_t i = 0; i < other->count; i++) {
        other->runs[i].files = runs->absorbed_count;
        runs->runs[runs->count++] = other->runs[i];
    }
    runs_release(other);
    return 0;
}
