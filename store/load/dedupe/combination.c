#include "load/dedupe/combination.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/csv/writer.h"
#include "storage/table/remembered.h"

static int widen(struct combination *combination, size_t count)
{
    if (count > combination->capacity &&
        memory_grow(&combination->cells, &combination->capacity, count, sizeof *combination->cells))
        return error_plain(ENOMEM);
    while (combination->count < count)
        combination->cells[combination->count++] = (struct cell){0};
    return 0;
}

int combination_reset(struct combination *combination, size_t count)
{
    combination->count = 0;
    combination->top = combination->deleted = (struct rank){0};
    return widen(combination, count);
}

void combination_release(struct combination *combination)
{
    memory_free(combination->cells);
    *combination = (struct combination){0};
}

static void raise_rank(struct rank *highest, struct rank rank)
{
    if (rank_compare(rank, *highest) > 0)
        *highest = rank;
}

void combination_add_delete(struct combination *combination, struct rank rank)
{
    raise_rank(&combination->top, rank);
    raise_rank(&combination->deleted, rank);
}

int combination_add_cells(struct combination *combination, struct rank rank, struct slice cells)
{
    const bool is_top = rank_compare(rank, combination->top) > 0;

    if (is_top)
        combination->top = rank;
    for (size_t i = 0; cells.size; i++) {
        const struct slice cell = csv_take_field(&cells);

        if (i == combination->count && widen(combination, i + 1))
            return ENOMEM;
        if (cell.size && (is_top || rank_compare(rank, combination->cells[i].rank) > 0))
            combination->cells[i] = (struct cell){cell_value(cell), rank};
    }
    return 0;
}

int combination_add_rows(struct combination *combination, struct sort_list rows)
{
    const struct rank deleted = combination->deleted;
    int err = 0;

    for (size_t i = 0; i < rows.count && !err; i++) {
        const struct sort_row *row = rows.items[i].row;
        const struct rank rank = {sort_row_sequence(row), PLACE_STORED_ROW + (uint64_t)row->line};

        if (row->kind == SORT_ROW_DELETE)
            combination_add_delete(combination, rank);
        else if (rank_compare(rank, deleted) > 0)
            err = combination_add_cells(combination, rank, sort_row_text(row));
    }
    return err;
}

static int list_line(struct number_list *lines, struct rank rank)
{
    return rank_is_stored(rank) ? 0 : number_list_add(lines, rank.place - PLACE_STORED_ROW);
}

int combination_list_lines(const struct combination *combination, struct number_list *lines)
{
    lines->count = 0;

    int err = list_line(lines, combination->top);
    if (!err)
        err = list_line(lines, combination->deleted);
    for (size_t i = 0; i < combination->count && !err; i++)
        if (combination_shows(combination, &combination->cells[i]))
            err = list_line(lines, combination->cells[i].rank);
    number_list_sort(lines);
    return err;
}
