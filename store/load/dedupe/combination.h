/*
 * Combines rows of one key that each give only some columns, as cells: see remembered.h. Each
 * column takes the value of the highest row that gives one, and a delete removes the values below
 * it. The result does not depend on the order in which rows are added. Spilling uses it to drop the
 * rows that add nothing, and classifying to combine the rest with the stored row.
 */
#ifndef LOAD_DEDUPE_COMBINATION_H
#define LOAD_DEDUPE_COMBINATION_H

#include "base/numbers.h"
#include "load/dedupe/sort_row.h"

enum {
    /* Places among rows of one sequence. A file's rows come after these, in the order of their
     * lines. */
    PLACE_STORED_DELETE = 1,
    PLACE_STORED_ROW = 2,
};

/* All zeros is below every row. */
struct rank {
    struct slice sequence;
    uint64_t place;
};

struct cell {
    struct slice value; /* a field of CSV */
    struct rank rank;
};

/* Start one as {0}. It points into the rows that were added. */
struct combination {
    struct cell *cells;
    size_t count;
    size_t capacity;
    struct rank top;     /* of all the rows */
    struct rank deleted; /* of the deletes */
};

static inline int rank_compare(struct rank a, struct rank b)
{
    const int order = slice_compare(a.sequence, b.sequence);

    return order ? order : (a.place > b.place) - (a.place < b.place);
}

static inline bool rank_is_stored(struct rank rank)
{
    return rank.place <= PLACE_STORED_ROW;
}

/* Empties it, and gives it `count` cells. Rows that are wider add more. */
int combination_reset(struct combination *combination, size_t count);
void combination_release(struct combination *combination);

void combination_add_delete(struct combination *combination, struct rank rank);
int combination_add_cells(struct combination *combination, struct rank rank, struct slice cells);
/* Passes over the rows that a delete already in the combination has removed. */
int combination_add_rows(struct combination *combination, struct sort_list rows);

static inline bool combination_is_live(const struct combination *combination)
{
    return rank_compare(combination->top, combination->deleted) > 0;
}

/* Whether some row has given the cell a value that no delete has removed. */
static inline bool combination_shows(const struct combination *combination, const struct cell *cell)
{
    return cell->rank.place &&
           (!combination->deleted.place || rank_compare(cell->rank, combination->deleted) > 0);
}

/* Lists, in order, the lines of the rows that have a part in the result. */
int combination_list_lines(const struct combination *combination, struct number_list *lines);

#endif
