#include "load/runs.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    READ_SIZE_MIN = 16 << 10,
    READ_SIZE_MAX = 512 << 10,
};

struct run {
    size_t file;   /* 0 for the runs' own scratch; else the place of an absorbed one, from 1 */
    uint64_t next; /* the first of its bytes in scratch that `window` has not had */
    uint64_t end;
    struct buffer window;
    size_t used;
    struct staged_item head; /* lies in the window */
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
    memory_free(runs->heap);
    scratch_release(&runs->scratch);
    runs_init(runs, runs->scratch.directory);
}

int runs_add(struct runs *runs, struct staged_item winner)
{
    int err = scratch_add(
        &runs->scratch, (struct text){(const char *)&winner.duplicates, sizeof winner.duplicates});

    return err ? err
               : scratch_add(&runs->scratch,
                             (struct text){(const char *)winner.row, staged_size(winner.row)});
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

/* Makes the window hold `size` bytes that are not used yet. */
static int fill_window(struct runs *runs, struct run *run, size_t size)
{
    if (run->window.size - run->used >= size)
        return 0;
    buffer_drop(&run->window, run->used);
    run->used = 0;

    size_t more = smaller(larger(size, runs->read_size) - run->window.size, run->end - run->next);
    char *into = buffer_reserve(&run->window, more);
    if (!into)
        return error_plain(ENOMEM);
    run->window.size += more;
    run->next += more;
    return scratch_read(run->file ? &runs->absorbed[run->file - 1] : &runs->scratch, into, more,
                        run->next - more);
}

/* Sets the run's head to its next winner, or to no row. */
static int advance(struct runs *runs, struct run *run)
{
    const size_t lead = sizeof run->head.duplicates;

    run->head.row = NULL;
    if (run->used == run->window.size && run->next == run->end)
        return 0;
    int err = fill_window(runs, run, lead + sizeof(struct staged_row));
    if (err)
        return err;

    size_t size =
        lead + staged_size((const struct staged_row *)(run->window.data + run->used + lead));
    err = fill_window(runs, run, size);
    if (err)
        return err;
    memcpy(&run->head.duplicates, run->window.data + run->used, lead);
    run->head.row = (const struct staged_row *)(run->window.data + run->used + lead);
    run->used += size;
    return 0;
}

static bool is_less(const struct run *a, const struct run *b)
{
    return text_compare(staged_key(a->head.row), staged_key(b->head.row)) < 0;
}

static void sift_down(struct runs *runs, size_t at)
{
    struct run **heap = runs->heap;
    struct run *sinking = heap[at];

    for (size_t child; (child = 2 * at + 1) < runs->heap_size; at = child) {
        if (child + 1 < runs->heap_size && is_less(heap[child + 1], heap[child]))
            child++;
        if (!is_less(heap[child], sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

int runs_start_merge(struct runs *runs, size_t memory)
{
    runs->read_size = smaller(larger(memory / runs->count, READ_SIZE_MIN), READ_SIZE_MAX);
    runs->heap = memory_zeroed(runs->count, sizeof(struct run *));
    if (!runs->heap)
        return ENOMEM;
    for (size_t i = 0; i < runs->count; i++) {
        int err = advance(runs, &runs->runs[i]);

        if (err)
            return err;
        runs->heap[runs->heap_size++] = &runs->runs[i];
    }
    for (size_t i = runs->heap_size / 2; i--;)
        sift_down(runs, i);
    return 0;
}

static int pop(struct runs *runs)
{
    int err = advance(runs, runs->heap[0]);

    if (!runs->heap[0]->head.row)
        runs->heap[0] = runs->heap[--runs->heap_size];
    if (runs->heap_size)
        sift_down(runs, 0);
    return err;
}

/* Adds the winner of the least key. Its item gets its row later, when the rows no longer move. */
static int take_winner(struct runs *runs, struct run_batch *batch)
{
    size_t start = batch->rows.size;
    struct staged_item winner = runs->heap[0]->head;

    if (memory_grow(&batch->items, &batch->capacity, batch->count + 1, sizeof *batch->items))
        return ENOMEM;
    for (bool is_copied = false;;) {
        if (!is_copied) {
            batch->rows.size = start;
            buffer_add(&batch->rows, winner.row, staged_size(winner.row));
        }
        int err = batch->rows.failed ? buffer_status(&batch->rows) : pop(runs);
        if (err)
            return err;

        const struct staged_row *copy = (const struct staged_row *)(batch->rows.data + start);
        if (!runs->heap_size || !text_equal(staged_key(runs->heap[0]->head.row), staged_key(copy)))
            break;
        winner.row = copy;
        winner = staged_contest(winner, runs->heap[0]->head);
        is_copied = winner.row == copy;
    }
    batch->items[batch->count++].duplicates = winner.duplicates;
    return 0;
}

int runs_take(struct runs *runs, size_t size, struct run_batch *batch)
{
    batch->rows.size = batch->count = 0;
    while (runs->heap_size && batch->rows.size < size) {
        int err = take_winner(runs, batch);

        if (err)
            return err;
    }

    const char *at = batch->rows.data;
    for (size_t i = 0; i < batch->count; at += staged_size(batch->items[i++].row))
        batch->items[i].row = (const struct staged_row *)at;
    return 0;
}

struct text runs_next_key(const struct runs *runs)
{
    return runs->heap_size ? staged_key(runs->heap[0]->head.row) : (struct text){0};
}

void run_batch_release(struct run_batch *batch)
{
    buffer_release(&batch->rows);
    memory_free(batch->items);
    *batch = (struct run_batch){0};
}
