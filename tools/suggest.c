#include "suggest.h"

enum {
    WORD_MAX = 32
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How many characters must be added, dropped, changed or swapped with a neighbour. */
static size_t edit_distance(struct text a, struct text b)
{
    size_t cost[WORD_MAX + 1][WORD_MAX + 1];

    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differs = char_lower(a.data[i - 1]) != char_lower(b.data[j - 1]);
            cost[i][j] =
                least(cost[i - 1][j - 1] + differs, least(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.size][b.size];
}

struct suggestion suggestion_for(struct text typed)
{
    /* One slip in a short word, two in a longer one. */
    return (struct suggestion){typed, NULL, typed.size < 4 ? 2 : 3};
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
    if (suggestion->typed.size > WORD_MAX || strlen(candidate) > WORD_MAX)
        return;

    size_t distance = edit_distance(suggestion->typed, text_of(candidate));
    if (distance < suggestion->distance) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
