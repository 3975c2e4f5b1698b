#include "load/dedupe.h"

#include <errno.h>

#include "base/crew.h"
#include "base/memory.h"
#include "load/sort.h"

enum {
    ARENA_MIN = 32 << 10,
    ARENA_MAPPED = 2 << 20, /* from this size on, memory comes straight from the kernel */
    ALWAYS_ALLOWED = 2 * ARENA_MAPPED, /* so that a load goes on, however busy the others are */
    ROWS_CHARGED_AT_ONCE = 1024,
    ROWS_WORTH_THREADS = 1 << 16,
    SLICE_ROWS_MIN = 2048,
    SLICES_WANTED = 32,
};

/* Rows, one after another. */
struct arena {
    char *start;
    size_t size;
    size_t rows_before;
};

static void *allocate(size_t size)
{
    return size >= ARENA_MAPPED ? memory_map(size) : memory_new(size);
}

static void deallocate(void *start, size_t size)
{
    if (size >= ARENA_MAPPED)
        memory_unmap(start, size);
    else
        memory_free(start);
}

void dedupe_init(struct dedupe *dedupe, struct budget *budget, int scratch_directory)
{
    *dedupe = (struct dedupe){.budget = budget};
    runs_init(&dedupe->runs, scratch_directory);
}

static void drop_rows(struct dedupe *dedupe)
{
    for (size_t i = 0; i < dedupe->arena_count; i++)
        deallocate(dedupe->arenas[i].start, dedupe->arenas[i].size);
    memory_free(dedupe->arenas);
    deallocate(dedupe->items, dedupe->count * sizeof *dedupe->items);
    budget_give_back(dedupe->budget, dedupe->taken);
    *dedupe = (struct dedupe){.budget = dedupe->budget, .runs = dedupe->runs};
}

void dedupe_release(struct dedupe *dedupe)
{
    drop_rows(dedupe);
    runs_release(&dedupe->runs);
}

struct listing {
    struct dedupe *dedupe;
    atomic_size_t next_arena;
};

static int list_rows(void *context)
{
    struct listing *listing = context;
    const struct dedupe *dedupe = listing->dedupe;

    for (size_t i; (i = atomic_fetch_add(&listing->next_arena, 1)) < dedupe->arena_count;) {
        const struct arena *arena = &dedupe->arenas[i];
        size_t end = i + 1 < dedupe->arena_count ? arena[1].rows_before : dedupe->count;
        const char *at = arena->start;

        for (size_t item = arena->rows_before; item < end; item++) {
            const struct staged_row *row = (const struct staged_row *)at;

            __builtin_prefetch(at + 2048);
            dedupe->items[item].row = row;
            dedupe->items[item].prefix = dedupe->is_in_order ? 0 : sort_prefix(row, dedupe->depth);
            at += staged_size(row);
        }
    }
    return 0;
}

static int sort_rows(struct dedupe *dedupe)
{
    size_t threads = dedupe->count >= ROWS_WORTH_THREADS ? crew_processors() : 1;
    size_t size = dedupe->count * sizeof *dedupe->items;

    dedupe->items = allocate(size);
    if (!dedupe->items)
        return ENOMEM;
    crew_run(threads, list_rows, &(struct listing){.dedupe = dedupe});
    if (dedupe->is_in_order)
        return 0;

    struct staged_item *spare = allocate(size);
    if (!spare)
        return ENOMEM;
    sort_items(dedupe->items, spare, dedupe->count, dedupe->depth, threads);
    deallocate(spare, size);
    return 0;
}

static int spill(struct dedupe *dedupe)
{
    int err = sort_rows(dedupe);
    struct slice all = {.items = dedupe->items, .count = dedupe->count};

    while (!err && all.count)
        err = runs_add(&dedupe->runs, slice_take_winner(&all));
    if (!err)
        err = runs_end_run(&dedupe->runs);
    drop_rows(dedupe);
    return err;
}

static bool charge(struct dedupe *dedupe, size_t size)
{
    bool is_granted =
        budget_take(dedupe->budget, size, dedupe->taken < ALWAYS_ALLOWED || !dedupe->count);

    if (is_granted)
        dedupe->taken += size;
    return is_granted;
}

static int add_arena(struct dedupe *dedupe, size_t size)
{
    if (memory_grow(&dedupe->arenas, &dedupe->arena_capacity, dedupe->arena_count + 1,
                    sizeof *dedupe->arenas))
        return ENOMEM;

    char *start = allocate(size);
    if (!start)
        return ENOMEM;
    dedupe->arenas[dedupe->arena_count++] = (struct arena){start, size, dedupe->count};
    dedupe->free = start;
    dedupe->room = size;
    return 0;
}

static size_t next_arena_size(const struct dedupe *dedupe, size_t room)
{
    size_t size = ARENA_MIN;

    if (dedupe->bytes > ARENA_MAPPED / 8 || dedupe->runs.count)
        size = larger(dedupe->budget->buffer_size / ARENA_MAPPED, 1) * ARENA_MAPPED;
    else if (dedupe->bytes)
        size = larger(size, dedupe->bytes);
    /* Large rows come several to an arena, so that little of it is wasted. */
    return room > size ? room : larger(size, smaller(8 * room, dedupe->budget->buffer_size));
}

int dedupe_reserve(struct dedupe *dedupe, size_t bytes, struct staged_row **row)
{
    size_t room = staged_room(bytes);
    int err = 0;

    while (!err && (dedupe->count == dedupe->allowed || dedupe->room < room)) {
        if (dedupe->count == dedupe->allowed) {
            if (charge(dedupe, (size_t)2 * ROWS_CHARGED_AT_ONCE * sizeof *dedupe->items))
                dedupe->allowed += ROWS_CHARGED_AT_ONCE;
            else
                err = spill(dedupe);
        } else {
            size_t size = next_arena_size(dedupe, room);

            err = charge(dedupe, size) ? add_arena(dedupe, size) : spill(dedupe);
        }
    }
    *row = (struct staged_row *)dedupe->free;
    return err;
}

void dedupe_add(struct dedupe *dedupe, const struct staged_row *row)
{
    const struct staged_row *last = dedupe->last;
    size_t size = staged_size(row);

    if (!last) {
        dedupe->depth = row->key_size;
        dedupe->is_in_order = true;
    } else {
        size_t shared = 0;

        while (shared < dedupe->depth && row->bytes[shared] == last->bytes[shared])
            shared++;
        dedupe->depth = shared;
        if (dedupe->is_in_order)
            dedupe->is_in_order = text_compare(staged_key(last), staged_key(row)) <= 0;
    }
    dedupe->last = row;
    dedupe->free += size;
    dedupe->room -= size;
    dedupe->bytes += size;
    dedupe->count++;
}

int dedupe_finish(struct dedupe *dedupe)
{
    if (!dedupe->runs.count)
        return sort_rows(dedupe);

    int err = dedupe->count ? spill(dedupe) : 0;
    return err ? err : runs_start_merge(&dedupe->runs, 4 * dedupe->budget->buffer_size);
}

static void slice_memory(struct dedupe *dedupe, struct slice *slice)
{
    const struct staged_item *items = dedupe->items;
    size_t start = dedupe->next;
    size_t end =
        smaller(start + larger(dedupe->count / SLICES_WANTED, SLICE_ROWS_MIN), dedupe->count);

    while (end < dedupe->count &&
           text_equal(staged_key(items[end].row), staged_key(items[end - 1].row)))
        end++;
    slice->items = items + start;
    slice->count = end - start;
    slice->to = end < dedupe->count ? staged_key(items[end].row) : (struct text){0};
    dedupe->next = end;
}

int dedupe_next_slice(struct dedupe *dedupe, struct slice *slice, bool *found)
{
    if (dedupe->runs.count) {
        int err = runs_take(&dedupe->runs, dedupe->budget->buffer_size, &slice->own);

        if (err)
            return err;
        slice->items = slice->own.items;
        slice->count = slice->own.count;
        slice->to = buffer_text(&slice->own.next_key);
    } else {
        slice_memory(dedupe, slice);
    }
    *found = slice->count || !dedupe->has_sliced;
    slice->from = dedupe->has_sliced && *found ? staged_key(slice->items->row) : (struct text){0};
    dedupe->has_sliced = true;
    return 0;
}

void slice_release(struct slice *slice)
{
    run_batch_release(&slice->own);
}
