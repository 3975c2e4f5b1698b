#include "load/staged.h"

struct staged_item staged_contest(struct staged_item a, struct staged_item b)
{
    if (a.row->kind == STAGED_PRESENCE || b.row->kind == STAGED_PRESENCE)
        return a.row->kind == STAGED_PRESENCE ? b : a;

    int order = text_compare(staged_sequence(a.row), staged_sequence(b.row));
    bool a_wins = order ? order > 0 : a.row->line > b.row->line;
    return (struct staged_item){.duplicates = a.duplicates + b.duplicates + 1,
                                .row = a_wins ? a.row : b.row};
}
