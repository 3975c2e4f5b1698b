#include "load/dedupe/sort_row.h"

/* Only one thread has the rows of a key, and this changes no size. */
static void keep_first_spelling(const struct staged_row *winner, const struct staged_row *loser)
{
    if (text_compare(staged_spelling(loser), staged_spelling(winner)) < 0)
        text_put((char *)staged_spelling(winner).data, staged_spelling(loser));
}

struct staged_item staged_contest(struct staged_item a, struct staged_item b)
{
    if (a.row->kind == STAGED_PRESENCE || b.row->kind == STAGED_PRESENCE)
        return a.row->kind == STAGED_PRESENCE ? b : a;

    int order = text_compare(staged_sequence(a.row), staged_sequence(b.row));
    bool a_wins = order ? order > 0 : a.row->line > b.row->line;
    if (a.row->has_spelling)
        keep_first_spelling(a_wins ? a.row : b.row, a_wins ? b.row : a.row);
    return (struct staged_item){.duplicates = a.duplicates + b.duplicates + 1,
                                .row = a_wins ? a.row : b.row};
}
