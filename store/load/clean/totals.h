/*
 * Adds up the fields that a trailer's {sum:c} name. The sender added up what it sent, so rows that
 * are rejected, or were applied before, count too.
 */
#ifndef LOAD_CLEAN_TOTALS_H
#define LOAD_CLEAN_TOTALS_H

#include "load/bind/binding.h"

struct total {
    size_t field;
    const struct bound_column *column; /* NULL if the table does not keep the field */
    __int128_t digits;                 /* the sum, times ten to the power of `scale` */
    unsigned scale;
};

/* A thread's copy starts from totals_fork. */
struct totals {
    const struct schema *schema;
    struct total items[TRAILER_SUMS_MAX];
    size_t count;
    uint64_t unread_line; /* the first with a value that is no number; or 0 */
    bool overflows;
};

/* `pattern` may be NULL. EBADMSG if the file lacks a column that it sums. */
int totals_start(struct totals *totals, const char *pattern, const struct binding *binding);

void totals_add(struct totals *totals, const struct record_batch *batch);

struct totals totals_fork(const struct totals *parent);
void totals_join(struct totals *parent, const struct totals *fork);

/* EBADMSG unless the trailer, whose count of rows has been found right, gives these sums. */
int totals_check(const struct totals *totals, const char *pattern,
                 const struct reader_summary *summary);

#endif
