#include "load/dedupe/sort_buffer.h"

#include <errno.h>

#include "base/memory.h"

enum {
    ARENA_SIZE = 16 << 10,
    ARENA_ROWS_MIN = 8,
    SLABS_OF_A_SIZE = 64,
    ALWAYS_ALLOWED = SLAB_HUGE, /* so that a load goes on, however busy the others are */
    SORTING_SIZE = 2 * sizeof(struct staged_item), /* for each row */
};

void tray_init(struct tray *tray, struct budget *budget, int scratch_directory)
{
    *tray = (struct tray){.budget = budget, .piles = &tray->only};
    runs_init(&tray->runs, scratch_directory);
}

static size_t count_piles(const struct tray *tray)
{
    return tray->ranges ? RANGES : 1;
}

static void end_supplies(struct tray *tray)
{
    for (size_t i = 0; i < TRAY_SUPPLIES; i++) {
        slab_release(tray->supplies[i].slab);
        tray->supplies[i] = (struct supply){0};
    }
}

static void drop_rows(struct tray *tray)
{
    for (size_t i = 0; i < count_piles(tray); i++)
        pile_release(&tray->piles[i]);
    end_supplies(tray);
    budget_give_back(tray->budget, tray->taken);
    tray->taken = tray->count = tray->sortable = 0;
}

static void drop_ranges(struct tray *tray)
{
    if (tray->ranges)
        memory_free(tray->piles);
    tray->ranges = NULL;
    tray->piles = &tray->only;
}

void tray_release(struct tray *tray)
{
    drop_rows(tray);
    drop_ranges(tray);
    pile_release(&tray->only);
    runs_release(&tray->runs);
}

static int spill_pile(struct tray *tray, struct pile *pile)
{
    int err = pile_sort(pile, 1);

    for (struct staged_list rest = {pile->items, pile->count}; !err && rest.count;)
        err = runs_add(&tray->runs, staged_take_winner(&rest));
    pile_release(pile);
    return err;
}

int tray_spill(struct tray *tray)
{
    int err = 0;

    for (size_t i = 0; i < count_piles(tray) && !err; i++)
        err = spill_pile(tray, &tray->piles[i]);
    if (!err && tray->count)
        err = runs_end_run(&tray->runs);
    drop_rows(tray);
    return err;
}

/* The size of the slab that a supply needs for an arena; 0 if the one that it has will do. */
static size_t next_slab_size(const struct supply *supply, size_t arena)
{
    if (supply->left >= arena)
        return 0;

    /* Huge ones grow too, if slowly, since a process may have only so many mappings. */
    size_t usual = supply->total < SLAB_HUGE / 2
                       ? supply->total / 2
                       : (supply->total / SLAB_HUGE / SLABS_OF_A_SIZE + 1) * SLAB_HUGE;
    return larger(usual, sizeof(struct slab) + arena);
}

static int renew(struct supply *supply, size_t size)
{
    struct slab *slab = slab_new(size);

    if (!slab)
        return ENOMEM;
    slab_release(supply->slab);
    *supply = (struct supply){slab, size - sizeof *slab, supply->total + size};
    return 0;
}

/* Charges for a slab, and for each thread to sort as many rows as the open pile has by now. */
static bool charge(struct tray *tray, size_t slab_size)
{
    size_t sortable =
        larger(tray->sortable, smaller(tray->count, tray->budget->threads * tray->open->count));
    size_t size = slab_size + (sortable - tray->sortable) * SORTING_SIZE;

    if (size && !budget_take(tray->budget, size, tray->taken < ALWAYS_ALLOWED || !tray->count))
        return false;
    tray->taken += size;
    tray->sortable = sortable;
    return true;
}

int tray_make_room(struct tray *tray, size_t room)
{
    size_t range = (size_t)(tray->open - tray->piles);
    struct supply *supply = &tray->supplies[range * TRAY_SUPPLIES / RANGES];
    /* Large rows come several to an arena, so that little of it is wasted. */
    size_t arena = larger(larger(room, ARENA_SIZE), smaller(ARENA_ROWS_MIN * room, SLAB_HUGE / 16));
    int err = 0;

    if (supply->left >= room)
        arena = smaller(arena, supply->left);
    while (!err && !charge(tray, next_slab_size(supply, arena)))
        err = tray_spill(tray);
    if (!err && supply->left < arena)
        err = renew(supply, next_slab_size(supply, arena));
    if (err)
        return err;

    char *start = (char *)supply->slab + supply->slab->size - supply->left;
    supply->left -= arena;
    return pile_add_arena(tray->open, supply->slab, start, arena);
}

static int copy_row(struct tray *tray, const struct staged_row *row)
{
    size_t bytes = staged_size(row) - sizeof *row;
    struct staged_row *copy;
    int err = tray_reserve(tray, tray_pile_for(tray, staged_key(row)), bytes, &copy);

    if (err)
        return err;
    memcpy(copy, row, staged_size(row));
    tray_add(tray, bytes);
    return 0;
}

int tray_divide(struct tray *tray, const struct ranges *ranges)
{
    struct pile *piles = memory_zeroed(RANGES, sizeof *piles);
    struct pile *sample = &tray->only;
    size_t sample_size = tray->taken;

    if (!piles)
        return ENOMEM;
    for (size_t i = 0; i < RANGES; i++)
        piles[i].depth = ranges_depth(ranges, i);
    end_supplies(tray);
    tray->ranges = ranges;
    tray->piles = piles;
    tray->taken = tray->count = tray->sortable = 0;

    int err = 0;
    for (size_t i = 0; i < sample->count && !err; i++)
        err = copy_row(tray, sample->items[i].row);
    pile_release(sample);
    budget_give_back(tray->budget, sample_size);
    return err;
}

int tray_unite(struct tray *tray)
{
    int err = 0;

    for (size_t i = 0; tray->ranges && i < RANGES && !err; i++)
        err = pile_absorb(&tray->only, &tray->piles[i]);
    if (!err)
        drop_ranges(tray);
    return err;
}

int tray_add_gap(struct tray *tray)
{
    return tray->ranges ? 0 : pile_add_gap(&tray->only);
}

int tray_absorb(struct tray *tray, struct tray *other)
{
    int err = runs_absorb(&tray->runs, &other->runs);

    for (size_t i = 0; i < count_piles(tray) && !err; i++)
        err = pile_absorb(&tray->piles[i], &other->piles[i]);
    end_supplies(tray);
    tray->count += other->count;
    tray->taken += other->taken;
    other->taken = 0;
    tray_release(other);
    return err;
}

size_t tray_borrow(struct tray *tray, size_t size)
{
    while (!budget_take(tray->budget, size, size <= ALWAYS_ALLOWED))
        size = larger(size / 2, ALWAYS_ALLOWED);
    tray->taken += size;
    return size;
}

size_t tray_fullest(const struct tray *tray)
{
    size_t most = 0;

    for (size_t i = 0; i < count_piles(tray); i++)
        most = larger(most, tray->piles[i].count);
    return most;
}
