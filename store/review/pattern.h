/* The ways in which a value can change that are more often an accident than news. */
#ifndef REVIEW_PATTERN_H
#define REVIEW_PATTERN_H

#include "base/slice.h"

/* From the most telling down. */
enum pattern {
    PATTERN_EMPTIED,
    PATTERN_BLANKED,
    PATTERN_LOST_ZEROS,
    PATTERN_TIMES_1000,
    PATTERN_TIMES_100,
    PATTERN_OVER_1000,
    PATTERN_OVER_100,
    PATTERN_GARBLED,
    PATTERN_SWAPPED_DATE,
    PATTERN_EXPONENT,
    PATTERN_NEGATED,
    PATTERN_ZEROED,
    PATTERN_TIMES_10,
    PATTERN_OVER_10,
    PATTERN_CUT,
    PATTERN_SPACES,
    PATTERN_CASE,
    PATTERN_RESPELLED,

    /* These are no cause for a look. */
    PATTERN_OTHER,
    PATTERN_FILLED,
    PATTERN_COUNT,
};

/* Both are fields of CSV, and they differ. */
enum pattern pattern_of(struct slice before, struct slice after);

/* Like "were emptied", or with `is_one` "was emptied". */
const char *pattern_describe(enum pattern pattern, bool is_one);

/* Whether `count` of a column's `changed` values are too many to have that pattern by chance. */
bool pattern_stands_out(enum pattern pattern, uint64_t count, uint64_t changed);

#endif
