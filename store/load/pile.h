/* Staged rows in memory, in the order in which they came, and then sorted. Start one as {0}. */
#ifndef LOAD_PILE_H
#define LOAD_PILE_H

#include "load/staged.h"
#include "load/stock.h"

enum {
    PILE_ARENA_MAX = STOCK_PAGE
};

struct pile {
    char *free;
    size_t room; /* at `free` */
    size_t count;
    size_t bytes;
    const struct staged_row *last;
    size_t depth; /* how many bytes all of the keys share */
    bool is_out_of_order;

    struct arena *arenas;
    size_t arena_count;
    size_t arena_capacity;
    size_t arena_bytes;

    struct staged_item *items; /* once it is sorted */
};

/* Leaves it empty. */
void pile_release(struct pile *pile);

/* The size of the arena that is to be added, when a row needs more than the pile's room. */
size_t pile_next_arena(const struct pile *pile, size_t room);
int pile_add_arena(struct pile *pile, size_t size, struct stock *stock);

/* Takes the row that has been written at `free`. */
static inline void pile_add(struct pile *pile)
{
    const struct staged_row *row = (const struct staged_row *)pile->free;
    size_t size = staged_size(row);

    if (!pile->last) {
        pile->depth = row->key_size;
    } else {
        pile->depth =
            text_shared_size((struct text){pile->last->bytes, pile->depth}, staged_key(row));
        if (!pile->is_out_of_order)
            pile->is_out_of_order = text_compare(staged_key(pile->last), staged_key(row)) > 0;
    }
    pile->last = row;
    pile->free += size;
    pile->room -= size;
    pile->bytes += size;
    pile->count++;

    /* Many piles grow at once: too many for the processor to see where the next rows go. */
    for (size_t line = 1; line <= 3; line++)
        __builtin_prefetch(pile->free + 64 * line, 1);
}

/* Moves all the rows of `other` to the pile, which can then only be sorted. */
int pile_absorb(struct pile *pile, struct pile *other);

int pile_sort(struct pile *pile, size_t threads);

#endif
