#include "load/pile.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/crew.h"
#include "base/memory.h"
#include "load/sort.h"

enum {
    ARENA_MIN = 32 << 10,
    READ_AHEAD = 2048,
};

/* Rows, one after another. */
struct arena {
    char *start;
    size_t size;
    size_t rows_before;
};

static void *allocate(size_t size)
{
    return size >= PILE_ARENA_MAX ? memory_map(size) : memory_new(size);
}

static void deallocate(void *start, size_t size)
{
    if (size >= PILE_ARENA_MAX)
        memory_unmap(start, size);
    else
        memory_free(start);
}

void pile_release(struct pile *pile)
{
    for (size_t i = 0; i < pile->arena_count; i++)
        deallocate(pile->arenas[i].start, pile->arenas[i].size);
    memory_free(pile->arenas);
    deallocate(pile->items, pile->count * sizeof *pile->items);
    *pile = (struct pile){0};
}

size_t pile_next_arena(const struct pile *pile, size_t room)
{
    size_t size = pile->arena_bytes >= PILE_ARENA_MAX / 2
                      ? PILE_ARENA_MAX
                      : larger(pile->arena_bytes / 2, ARENA_MIN);

    /* Large rows come several to an arena, so that little of it is wasted. */
    return larger(larger(size, room), smaller(8 * room, PILE_ARENA_MAX));
}

int pile_add_arena(struct pile *pile, size_t size, struct stock *stock)
{
    if (memory_grow(&pile->arenas, &pile->arena_capacity, pile->arena_count + 1,
                    sizeof *pile->arenas))
        return ENOMEM;

    char *start = size == STOCK_PAGE ? stock_take(stock) : allocate(size);
    if (!start)
        return ENOMEM;
    pile->arenas[pile->arena_count++] = (struct arena){start, size, pile->count};
    pile->arena_bytes += size;
    pile->free = start;
    pile->room = size;
    return 0;
}

int pile_absorb(struct pile *pile, struct pile *other)
{
    if (memory_grow(&pile->arenas, &pile->arena_capacity, pile->arena_count + other->arena_count,
                    sizeof *pile->arenas))
        return ENOMEM;
    for (size_t i = 0; i < other->arena_count; i++) {
        other->arenas[i].rows_before += pile->count;
        pile->arenas[pile->arena_count++] = other->arenas[i];
    }
    pile->count += other->count;
    pile->arena_bytes += other->arena_bytes;
    pile->depth = 0;
    pile->is_out_of_order = true;
    other->arena_count = 0;
    pile_release(other);
    return 0;
}

struct listing {
    struct pile *pile;
    atomic_size_t next_arena;
};

static int list_rows(void *context)
{
    struct listing *listing = context;
    const struct pile *pile = listing->pile;

    for (size_t i; (i = atomic_fetch_add(&listing->next_arena, 1)) < pile->arena_count;) {
        const struct arena *arena = &pile->arenas[i];
        size_t end = i + 1 < pile->arena_count ? arena[1].rows_before : pile->count;
        const char *at = arena->start;

        for (size_t item = arena->rows_before; item < end; item++) {
            const struct staged_row *row = (const struct staged_row *)at;

            __builtin_prefetch(at + READ_AHEAD);
            __builtin_prefetch(at + READ_AHEAD + 64);
            pile->items[item].row = row;
            pile->items[item].prefix =
                pile->is_out_of_order ? sort_prefix(staged_key(row), pile->depth) : 0;
            at += staged_size(row);
        }
    }
    return 0;
}

int pile_sort(struct pile *pile, size_t threads)
{
    size_t size = pile->count * sizeof *pile->items;

    pile->items = allocate(size);
    if (!pile->items)
        return ENOMEM;
    crew_run(threads, list_rows, &(struct listing){.pile = pile});
    if (!pile->is_out_of_order)
        return 0;

    struct staged_item *spare = allocate(size);
    if (!spare)
        return ENOMEM;
    sort_items(pile->items, spare, pile->count, pile->depth, threads);
    deallocate(spare, size);
    return 0;
}
