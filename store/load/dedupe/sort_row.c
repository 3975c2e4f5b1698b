#include "load/dedupe/sort_row.h"

/* Writing in place is safe: one thread has all the rows of a key, and the size stays the same. */
static void keep_first_spelling(const struct sort_row *winner, const struct sort_row *loser)
{
    if (slice_compare(sort_row_spelling(loser), sort_row_spelling(winner)) < 0)
        slice_put((char *)sort_row_spelling(winner).data, sort_row_spelling(loser));
}

struct sort_item resolve_duplicate(struct sort_item a, struct sort_item b)
{
    if (a.row->kind == SORT_ROW_PRESENCE || b.row->kind == SORT_ROW_PRESENCE)
        return a.row->kind == SORT_ROW_PRESENCE ? b : a;

    int order = slice_compare(sort_row_sequence(a.row), sort_row_sequence(b.row));
    bool a_wins = order ? order > 0 : a.row->line > b.row->line;
    if (a.row->has_spelling)
        keep_first_spelling(a_wins ? a.row : b.row, a_wins ? b.row : a.row);
    return (struct sort_item){.duplicates = a.duplicates + b.duplicates + 1,
                              .row = a_wins ? a.row : b.row};
}
