/* Finds what a misspelled word was meant to be. */
#ifndef BASE_SUGGEST_H
#define BASE_SUGGEST_H

#include "base/slice.h"

/* Initialize it with only `word` set. */
struct suggestion {
    struct slice word;
    struct slice best; /* empty while no candidate is near */
    size_t distance;   /* to `best`, in letters added, dropped, changed or swapped */
};

/* Updates `best` from `candidates`, which `|` separates. Only each one's first word is compared. */
void suggestion_consider(struct suggestion *suggestion, const char *candidates);

/* Likewise for one name, which may hold any character. */
void suggestion_consider_name(struct suggestion *suggestion, struct slice name);

#endif
