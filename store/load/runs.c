#include "load/runs.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    FETCH_SIZE = 256 << 10
};

void runs_init(struct runs *runs, int scratch_directory)
{
    *runs = (struct runs){0};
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
    scratch_release(&runs->scratch);
    runs_init(runs, runs->scratch.directory);
}

static int add_row(struct runs *runs, const struct staged_row *row)
{
    return scratch_add(&runs->scratch, (struct text){(const char *)row, staged_size(row)});
}

int runs_add(struct runs *runs, struct staged_item winner)
{
    int err =
        winner.duplicates
            ? add_row(runs, &(struct staged_row){.kind = STAGED_COUNT, .line = winner.duplicates})
            : 0;

    return err ? err : add_row(runs, winner.row);
}

int runs_end_run(struct runs *runs)
{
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

/* The kernel cannot tell that reads which skip about among many runs are in order within each. */
static void fetch_ahead(const struct scratch *scratch, struct run *run)
{
    if (run->fetched >= smaller(run->next + FETCH_SIZE, run->end))
        return;
    run->fetched = larger(run->fetched, run->next);

    uint64_t size = smaller(FETCH_SIZE, run->end - run->fetched);
    scratch_expect(scratch, run->fetched, size);
    run->fetched += size;
}

static OUT_OF_LINE int read_more(const struct runs *runs, struct run *run, size_t size)
{
    const struct scratch *scratch = run->file ? &runs->absorbed[run->file - 1] : &runs->scratch;

    buffer_drop(&run->window, run->used);
    run->used = 0;

    size_t more = smaller(larger(size, RUN_WINDOW) - run->window.size, run->end - run->next);
    char *into = buffer_reserve(&run->window, more);
    if (!into)
        return error_plain(ENOMEM);
    fetch_ahead(scratch, run);
    run->window.size += more;
    run->next += more;
    return scratch_read(scratch, into, more, run->next - more);
}

/* Makes the window hold `size` bytes that are not used yet. */
static inline int fill_window(const struct runs *runs, struct run *run, size_t size)
{
    return run->window.size - run->used >= size ? 0 : read_more(runs, run, size);
}

static inline const struct staged_row *next_row(const struct run *run)
{
    return (const struct staged_row *)(run->window.data + run->used);
}

static inline int take_row(const struct runs *runs, struct run *run, const struct staged_row **row)
{
    int err = fill_window(runs, run, sizeof **row);

    if (!err)
        err = fill_window(runs, run, staged_size(next_row(run)));
    if (err)
        return err;
    *row = next_row(run);
    run->used += staged_size(*row);
    return 0;
}

int runs_advance(const struct runs *runs, struct run *run)
{
    const struct staged_row *row;

    run->head = (struct staged_item){0};
    if (run->used == run->window.size && run->next == run->end) {
        buffer_release(&run->window);
        run->used = 0;
        return 0;
    }
    int err = take_row(runs, run, &row);
    if (!err && row->kind == STAGED_COUNT) {
        run->head.duplicates = row->line;
        err = take_row(runs, run, &row);
    }
    if (err)
        return err;
    run->head.row = row;
    /* There are too many runs for the processor to follow. */
    for (size_t line = 1; line <= 4; line++)
        __builtin_prefetch((const char *)row + 64 * line);
    return 0;
}
