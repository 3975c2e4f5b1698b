/*
 * Where one thread puts its staged rows: in one pile, or in a pile for each key range. They stay in
 * memory while the budget allows. When it does not, they are sorted and spilled as a run.
 */
#ifndef LOAD_DEDUPE_SORT_BUFFER_H
#define LOAD_DEDUPE_SORT_BUFFER_H

#include "base/budget.h"
#include "load/dedupe/bucket.h"
#include "load/dedupe/runs.h"
#include "load/dedupe/splitters.h"

enum {
    /* Neighbouring ranges share slabs, which are thus freed as the merge moves through the keys. */
    TRAY_SUPPLIES = 8,
};

/* The slab that some piles are getting their arenas from. */
struct supply {
    struct slab *slab;
    size_t left;
    size_t total; /* of all its slabs so far */
};

/* It must not move. */
struct tray {
    struct budget *budget;
    size_t taken;    /* from the budget */
    size_t count;    /* of the rows in memory */
    size_t sortable; /* how many the budget has been charged for sorting at once */

    const struct ranges *ranges; /* or NULL */
    struct pile *piles;          /* one for each of those, or else `only` */
    struct pile only;
    struct pile *open; /* the one with the room last reserved */
    struct supply supplies[TRAY_SUPPLIES];
    struct runs runs;
};

void tray_init(struct tray *tray, struct budget *budget, int scratch_directory);

/* Leaves it empty, undivided, and fit to use again. */
void tray_release(struct tray *tray);

/* Deals its rows, which must be sorted, and all later ones into ranges. Those must outlive it. */
int tray_divide(struct tray *tray, const struct ranges *ranges);

/* Puts all of its rows in one pile again. */
int tray_unite(struct tray *tray);

/* For tray_reserve: gives the open pile a new arena, after a spill if the budget wants one. */
int tray_make_room(struct tray *tray, size_t room);

static IN_LINE struct pile *tray_pile_for(const struct tray *tray, struct text key)
{
    return tray->ranges ? &tray->piles[ranges_find(tray->ranges, key)] : tray->piles;
}

/*
 * Gives room in its key's pile for a row with at most so many bytes. Fill it in, and then add it.
 */
static inline int tray_reserve(struct tray *tray, struct pile *pile, size_t bytes,
                               struct staged_row **row)
{
    tray->open = pile;

    int err = pile->room < staged_room(bytes) ? tray_make_room(tray, staged_room(bytes)) : 0;
    *row = (struct staged_row *)pile->free;
    return err;
}

/* `bytes` is how many the row has turned out to have. */
static inline void tray_add(struct tray *tray, size_t bytes)
{
    pile_add(tray->open, staged_room(bytes));
    tray->count++;
}

/* See pile_add_gap. */
int tray_add_gap(struct tray *tray);

/* Writes the rows in memory, if there are any, as a run. */
int tray_spill(struct tray *tray);

/* Moves to the tray all that another has. Both have the same ranges. */
int tray_absorb(struct tray *tray, struct tray *other);

/* Takes up to `size` from the budget, until it is next spilled or released, and says how much. */
size_t tray_borrow(struct tray *tray, size_t size);

/* How many rows its largest pile has. */
size_t tray_fullest(const struct tray *tray);

#endif
