#include "load/dedupe.h"

#include <errno.h>

#include "base/crew.h"
#include "base/error.h"
#include "base/memory.h"
#include "db/address.h"
#include "load/sort.h"

enum {
    RANGES = 64,
    ALWAYS_ALLOWED = 2 * PILE_ARENA_MAX, /* so that a load goes on, however busy the others are */
    ROWS_CHARGED_AT_ONCE = 1024,
    ROWS_WORTH_THREADS = 1 << 16,
    SLICE_ROWS_MIN = 2048,
    SLICES_WANTED = 32,

    SAMPLE_BYTES = 2 * PILE_ARENA_MAX,
    SAMPLE_ROWS_MIN = 16 * RANGES,
    /* Every pile may have an arena that is nearly empty. */
    BUDGET_WORTH_DIVIDING = 4 * RANGES * PILE_ARENA_MAX,
};

/* Key ranges, each with a pile. Range i starts where a key's prefix reaches bounds[i]. */
struct ranges {
    size_t depth;
    char shared[ENCODED_KEY_MAX]; /* the bytes before the prefix, in every key of the sample */
    uint64_t bounds[RANGES];
    struct pile piles[RANGES];
};

void dedupe_init(struct dedupe *dedupe, struct budget *budget, int scratch_directory)
{
    *dedupe = (struct dedupe){.budget = budget};
    runs_init(&dedupe->runs, scratch_directory);
}

static void drop_rows(struct dedupe *dedupe)
{
    for (size_t i = 0; dedupe->ranges && i < RANGES; i++)
        pile_release(&dedupe->ranges->piles[i]);
    memory_free(dedupe->ranges);
    pile_release(&dedupe->pile);
    buffer_release(&dedupe->bound);
    stock_destroy(dedupe->stock);
    budget_give_back(dedupe->budget, dedupe->taken);
    *dedupe = (struct dedupe){.budget = dedupe->budget, .runs = dedupe->runs};
}

void dedupe_release(struct dedupe *dedupe)
{
    drop_rows(dedupe);
    runs_release(&dedupe->runs);
}

static struct pile *pile_for(struct dedupe *dedupe, struct text key)
{
    struct ranges *ranges = dedupe->ranges;
    size_t at = 0;

    if (!ranges)
        return &dedupe->pile;
    if (ranges->depth) {
        int order = text_compare((struct text){key.data, smaller(key.size, ranges->depth)},
                                 (struct text){ranges->shared, ranges->depth});

        if (order)
            return &ranges->piles[order < 0 ? 0 : RANGES - 1];
    }

    uint64_t prefix = sort_prefix(key, ranges->depth);
    for (size_t step = RANGES / 2; step; step /= 2)
        at += step * (prefix >= ranges->bounds[at + step]);
    return &ranges->piles[at];
}

static int copy_row(struct dedupe *dedupe, const struct staged_row *row)
{
    struct pile *pile = pile_for(dedupe, staged_key(row));
    size_t size = staged_size(row);

    if (pile->room < size) {
        size_t arena = pile_next_arena(pile, size);
        int err = pile_add_arena(pile, arena, NULL);

        if (err)
            return err;
        budget_take(dedupe->budget, arena, true);
        dedupe->taken += arena;
    }
    memcpy(pile->free, row, size);
    pile_add(pile);
    return 0;
}

/* Takes the rows so far as a sample of all, and divides its keys into ranges of equal size. */
static int divide(struct dedupe *dedupe)
{
    struct pile *sample = &dedupe->pile;
    struct ranges *ranges = dedupe->ranges = memory_zeroed(1, sizeof *ranges);

    int err = ranges ? pile_sort(sample, 1) : ENOMEM;
    if (err)
        return err;
    ranges->depth = sample->depth;
    memcpy(ranges->shared, sample->last->bytes, sample->depth);
    for (size_t i = 1; i < RANGES; i++)
        ranges->bounds[i] = larger(
            sort_prefix(staged_key(sample->items[sample->count * i / RANGES].row), sample->depth),
            1);
    for (size_t i = 0; i < sample->count && !err; i++)
        err = copy_row(dedupe, sample->items[i].row);
    pile_release(sample);
    return err;
}

static int sort_as_one(struct dedupe *dedupe)
{
    int err = 0;

    for (size_t i = 0; dedupe->ranges && i < RANGES && !err; i++)
        err = pile_absorb(&dedupe->pile, &dedupe->ranges->piles[i]);
    if (err)
        return err;
    memory_free(dedupe->ranges);
    dedupe->ranges = NULL;
    return pile_sort(&dedupe->pile, dedupe->count >= ROWS_WORTH_THREADS ? crew_processors() : 1);
}

static int spill(struct dedupe *dedupe)
{
    int err = sort_as_one(dedupe);
    struct slice all = {.items = dedupe->pile.items, .count = dedupe->count};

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

static bool is_worth_dividing(const struct dedupe *dedupe)
{
    const struct pile *pile = &dedupe->pile;

    return !dedupe->ranges && !dedupe->runs.count && pile->is_out_of_order &&
           pile->bytes >= SAMPLE_BYTES && pile->bytes < (size_t)4 * SAMPLE_BYTES &&
           pile->count >= SAMPLE_ROWS_MIN && dedupe->budget->for_rows >= BUDGET_WORTH_DIVIDING;
}

/* One step towards room for a row. It may change which pile the row is for. */
static int make_room(struct dedupe *dedupe, struct pile *pile, size_t room)
{
    if (dedupe->count == dedupe->allowed) {
        if (!charge(dedupe, (size_t)2 * ROWS_CHARGED_AT_ONCE * sizeof(struct staged_item)))
            return spill(dedupe);
        dedupe->allowed += ROWS_CHARGED_AT_ONCE;
        return 0;
    }
    if (is_worth_dividing(dedupe))
        return divide(dedupe);

    size_t size = pile_next_arena(pile, room);
    if (!dedupe->stock && size == STOCK_PAGE && dedupe->taken > (size_t)STOCK_PAGES * STOCK_PAGE &&
        dedupe->budget->for_rows >= BUDGET_WORTH_DIVIDING &&
        charge(dedupe, (size_t)STOCK_PAGES * STOCK_PAGE))
        dedupe->stock = stock_new();
    return charge(dedupe, size) ? pile_add_arena(pile, size, dedupe->stock) : spill(dedupe);
}

int dedupe_reserve(struct dedupe *dedupe, struct text key, size_t bytes, struct staged_row **row)
{
    for (size_t room = staged_room(bytes);;) {
        struct pile *pile = dedupe->open = pile_for(dedupe, key);

        *row = (struct staged_row *)pile->free;
        if (dedupe->count < dedupe->allowed && pile->room >= room)
            return 0;
        int err = make_room(dedupe, pile, room);
        if (err)
            return err;
    }
}

/* The sample may have been nothing like the rest. */
static bool is_evenly_divided(const struct dedupe *dedupe)
{
    for (size_t i = 0; dedupe->ranges && i < RANGES; i++)
        if (dedupe->ranges->piles[i].count > dedupe->count / 4)
            return false;
    return dedupe->ranges != NULL;
}

int dedupe_finish(struct dedupe *dedupe)
{
    stock_destroy(dedupe->stock);
    dedupe->stock = NULL;
    if (!dedupe->runs.count)
        return is_evenly_divided(dedupe) ? 0 : sort_as_one(dedupe);

    int err = dedupe->count ? spill(dedupe) : 0;
    return err ? err : runs_start_merge(&dedupe->runs, 4 * dedupe->budget->buffer_size);
}

/* The least text that falls in a range. A short key's prefix is padded with zeros. */
static void set_bound(const struct ranges *ranges, size_t range, struct buffer *bound)
{
    bound->size = 0;
    if (range == RANGES)
        return;
    buffer_add(bound, ranges->shared, ranges->depth);
    for (uint64_t rest = ranges->bounds[range]; rest; rest <<= 8)
        buffer_add_char(bound, (char)(rest >> 56));
}

/* Each pile goes to its slice, to be sorted by that slice's thread and freed when it is done. */
static void slice_range(struct dedupe *dedupe, struct slice *slice)
{
    struct ranges *ranges = dedupe->ranges;

    /* Of ranges with one bound, only the last has rows. */
    while (dedupe->next + 1 < RANGES &&
           ranges->bounds[dedupe->next + 1] == ranges->bounds[dedupe->next])
        dedupe->next++;
    slice->pile = ranges->piles[dedupe->next];
    ranges->piles[dedupe->next++] = (struct pile){0};
    set_bound(ranges, dedupe->next, &dedupe->bound);
}

static void slice_pile(struct dedupe *dedupe, struct slice *slice)
{
    const struct staged_item *items = dedupe->pile.items;
    size_t start = dedupe->next;
    size_t end =
        smaller(start + larger(dedupe->count / SLICES_WANTED, SLICE_ROWS_MIN), dedupe->count);

    while (end < dedupe->count &&
           text_equal(staged_key(items[end].row), staged_key(items[end - 1].row)))
        end++;
    slice->items = items + start;
    slice->count = end - start;
    dedupe->next = end;
    buffer_set(&dedupe->bound, end < dedupe->count ? staged_key(items[end].row) : (struct text){0});
}

static int slice_runs(struct dedupe *dedupe, struct slice *slice)
{
    int err = runs_take(&dedupe->runs, dedupe->budget->buffer_size, &slice->own);

    slice->items = slice->own.items;
    slice->count = slice->own.count;
    buffer_set(&dedupe->bound, err ? (struct text){0} : runs_next_key(&dedupe->runs));
    return err;
}

int dedupe_next_slice(struct dedupe *dedupe, struct slice *slice, bool *found)
{
    int err = 0;

    *found = !dedupe->has_sliced || dedupe->bound.size;
    if (!*found)
        return 0;
    dedupe->has_sliced = true;
    buffer_set(&slice->bounds, buffer_text(&dedupe->bound));
    if (dedupe->runs.count)
        err = slice_runs(dedupe, slice);
    else if (dedupe->ranges)
        slice_range(dedupe, slice);
    else
        slice_pile(dedupe, slice);

    size_t from_size = slice->bounds.size;
    buffer_add_text(&slice->bounds, buffer_text(&dedupe->bound));
    slice->from = (struct text){slice->bounds.data, from_size};
    slice->to = text_after(buffer_text(&slice->bounds), from_size);
    return err || (!dedupe->bound.failed && !slice->bounds.failed) ? err : error_plain(ENOMEM);
}

int slice_sort(struct slice *slice)
{
    if (!slice->pile.count)
        return 0;

    int err = pile_sort(&slice->pile, 1);
    slice->items = slice->pile.items;
    slice->count = err ? 0 : slice->pile.count;
    return err;
}

void slice_empty(struct slice *slice)
{
    pile_release(&slice->pile);
    slice->count = 0;
}

void slice_release(struct slice *slice)
{
    slice_empty(slice);
    run_batch_release(&slice->own);
    buffer_release(&slice->bounds);
}
