/* Looks for a few columns that no two rows of one file share. */
#ifndef SUGGEST_KEY_SEARCH_H
#define SUGGEST_KEY_SEARCH_H

#include "suggest/survey.h"

enum {
    SUGGESTED_KEY_MAX = 3
};

struct suggested_key {
    size_t columns[SUGGESTED_KEY_MAX];
    size_t count; /* 0 if none was found */
};

/* Columns whose `is_unfit_for_key` is set are not tried. */
int key_search(const struct survey *survey, const struct value_options *options,
               struct suggested_key *key);

#endif
