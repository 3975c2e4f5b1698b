/*
 * The trailer: a last line that shows that the file is complete. Its pattern is text with
 * placeholders: {rows} for the count of rows, {sum:c} for a column's total, {any} for any text.
 */
#ifndef FORMAT_TRAILER_H
#define FORMAT_TRAILER_H

#include "base/buffer.h"

enum {
    TRAILER_SUMS_MAX = 8
};

struct trailer_line {
    uint64_t line; /* 0 if the file has no records at all */
    struct slice text;
    struct slice unquoted; /* its fields without quotes and padding, if it has fields */
    char padding;          /* a separator that may fill it up to the width of a row; or 0 */
};

/* What a {sum:c} must say. */
struct trailer_sum {
    struct slice total; /* a decimal in its stored spelling */
    unsigned scale;     /* how many digits follow the point, if the trailer leaves that out */
};

struct trailer_facts {
    uint64_t rows;
    const struct trailer_sum *sums; /* in the pattern's order; NULL accepts any number for them */
    char decimal_mark;
};

/* Whether every { opens a placeholder, with {rows} at most once and not too many sums. */
bool trailer_is_valid(const char *pattern);

/* Lists the columns that a valid pattern sums, and returns how many. */
size_t trailer_list_sums(const char *pattern, struct slice columns[static TRAILER_SUMS_MAX]);

/* EBADMSG unless the line fits the pattern and the facts. */
int trailer_check(const char *pattern, const struct trailer_line *last,
                  const struct trailer_facts *facts);

#endif
