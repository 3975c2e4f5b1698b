/* Finds what a mistyped word was meant to be. */
#ifndef TOOLS_SUGGEST_H
#define TOOLS_SUGGEST_H

#include "base/text.h"

struct suggestion {
    struct text typed;
    const char *best; /* the nearest candidate so far; NULL if none is near */
    size_t distance;
};

struct suggestion suggestion_for(struct text typed);
void suggestion_consider(struct suggestion *suggestion, const char *candidate);

#endif
