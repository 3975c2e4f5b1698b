#include "load/dedupe/bucket.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "load/dedupe/sort.h"

enum {
    READ_AHEAD = 1024
};

/* Rows, one after another. */
struct arena {
    struct slab *slab;
    char *start;
    size_t rows_before;
    size_t count; /* set when the pile moves on from it */
};

void pile_release(struct pile *pile)
{
    for (size_t i = 0; i < pile->arena_count; i++)
        slab_release(pile->arenas[i].slab);
    memory_free(pile->arenas);
    slab_release(pile->listing);
    *pile = (struct pile){.depth = pile->depth};
}

/* Afterwards no arena is empty. */
static void close_arena(struct pile *pile)
{
    if (!pile->free)
        return;

    struct arena *last = &pile->arenas[pile->arena_count - 1];
    last->count = pile->count - last->rows_before;
    if (!last->count)
        slab_release(pile->arenas[--pile->arena_count].slab);
    pile->free = NULL;
    pile->room = 0;
}

int pile_add_arena(struct pile *pile, struct slab *slab, char *start, size_t size)
{
    if (memory_grow(&pile->arenas, &pile->arena_capacity, pile->arena_count + 1,
                    sizeof *pile->arenas))
        return ENOMEM;
    slab_retain(slab);
    close_arena(pile);
    pile->arenas[pile->arena_count++] = (struct arena){slab, start, pile->count};
    pile->free = start;
    pile->room = size;
    return 0;
}

int pile_add_gap(struct pile *pile)
{
    if (!pile->free)
        return 0;
    return pile_add_arena(pile, pile->arenas[pile->arena_count - 1].slab, pile->free, pile->room);
}

int pile_absorb(struct pile *pile, struct pile *other)
{
    if (memory_grow(&pile->arenas, &pile->arena_capacity, pile->arena_count + other->arena_count,
                    sizeof *pile->arenas))
        return ENOMEM;
    close_arena(pile);
    close_arena(other);
    for (size_t i = 0; i < other->arena_count; i++)
        pile->arenas[pile->arena_count++] = other->arenas[i];
    pile->count += other->count;
    other->arena_count = 0;
    pile_release(other);
    return 0;
}

static int compare_first_lines(const void *a, const void *b)
{
    uint64_t first = ((const struct staged_row *)((const struct arena *)a)->start)->line;
    uint64_t second = ((const struct staged_row *)((const struct arena *)b)->start)->line;

    return (first > second) - (first < second);
}

/* So that a sorted file is seen to be so, though several threads have read it. */
static void order_arenas(struct pile *pile)
{
    size_t rows = 0;

    close_arena(pile);
    qsort(pile->arenas, pile->arena_count, sizeof *pile->arenas, compare_first_lines);
    for (size_t i = 0; i < pile->arena_count; rows += pile->arenas[i++].count)
        pile->arenas[i].rows_before = rows;
}

struct listing {
    struct pile *pile;
    atomic_size_t next_arena;
    atomic_bool is_out_of_order;
};

static bool are_in_order(const struct staged_item *items, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (sort_comes_before(items[i], items[i - 1]))
            return false;
    return true;
}

static int list_rows(void *context)
{
    struct listing *listing = context;
    const struct pile *pile = listing->pile;
    const size_t depth = pile->depth;

    for (size_t i; (i = atomic_fetch_add(&listing->next_arena, 1)) < pile->arena_count;) {
        const struct arena arena = pile->arenas[i];
        struct staged_item *items = pile->items + arena.rows_before;
        const char *at = arena.start;

        for (size_t item = 0; item < arena.count; item++) {
            const struct staged_row *row = (const struct staged_row *)at;

            __builtin_prefetch(at + READ_AHEAD);
            __builtin_prefetch(at + READ_AHEAD + 64);
            items[item].row = row;
            items[item].prefix = sort_prefix(staged_key(row), depth);
            at += staged_size(row);
        }
        if (!listing->is_out_of_order && !are_in_order(items, arena.count))
            listing->is_out_of_order = true;
    }
    return 0;
}

static bool list_items(struct pile *pile, size_t threads)
{
    struct listing listing = {.pile = pile};

    order_arenas(pile);
    crew_run(threads, list_rows, &listing);

    bool is_in_order = !listing.is_out_of_order;
    for (size_t i = 1; i < pile->arena_count && is_in_order; i++)
        is_in_order = are_in_order(pile->items + pile->arenas[i].rows_before - 1, 2);
    return is_in_order;
}

int pile_sort(struct pile *pile, size_t threads)
{
    size_t size = sizeof(struct slab) + pile->count * sizeof *pile->items;

    if (!pile->count)
        return 0;
    slab_release(pile->listing);
    pile->listing = slab_new(size);
    if (!pile->listing)
        return ENOMEM;
    pile->items = (struct staged_item *)pile->listing->bytes;
    pile->came_in_order = list_items(pile, threads);
    if (pile->came_in_order) {
        sort_clear_prefixes(pile->items, pile->count);
        return 0;
    }

    struct slab *spare = slab_new(size);
    if (!spare)
        return ENOMEM;
    sort_items(pile->items, (struct staged_item *)spare->bytes, pile->count, pile->depth, threads);
    slab_release(spare);
    return 0;
}
