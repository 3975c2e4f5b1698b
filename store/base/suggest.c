#include "base/suggest.h"

enum {
    WORD_MAX = 32,
    /* One edit is tolerated for every this many letters of the longer word. */
    LETTERS_PER_EDIT = 4,
};

static bool same_letter(char a, char b)
{
    return char_lower(a) == char_lower(b);
}

static size_t edit_distance(struct slice a, struct slice b)
{
    size_t cost[WORD_MAX + 1][WORD_MAX + 1];

    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = min(min(cost[i - 1][j], cost[i][j - 1]) + 1,
                             cost[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1]))
                cost[i][j] = min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.size][b.size];
}

static bool is_near(struct slice a, struct slice b, size_t distance)
{
    size_t shorter = min(a.size, b.size);
    size_t longer = max(a.size, b.size);
    bool abbreviates =
        shorter >= LETTERS_PER_EDIT &&
        slice_equal_any_case((struct slice){a.data, shorter}, (struct slice){b.data, shorter});

    return abbreviates || distance <= (longer + 1) / LETTERS_PER_EDIT;
}

static void consider(struct suggestion *suggestion, struct slice candidate, struct slice compared)
{
    if (suggestion->word.size > WORD_MAX)
        return;
    compared = slice_clip(compared, WORD_MAX);

    const size_t distance = edit_distance(suggestion->word, compared);
    if (is_near(suggestion->word, compared, distance) &&
        (suggestion->best.size == 0 || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void suggestion_consider(struct suggestion *suggestion, const char *candidates)
{
    for (struct slice list = slice_of(candidates); list.size;) {
        const struct slice candidate = slice_take_item(&list, '|');
        struct slice words = candidate;

        consider(suggestion, candidate, slice_take_item(&words, ' '));
    }
}

void suggestion_consider_name(struct suggestion *suggestion, struct slice name)
{
    consider(suggestion, name, name);
}
