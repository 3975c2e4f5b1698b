/* Copies a member's blocks, plans and key lists without its erased keys. */
#ifndef MAINTAIN_ERASE_WRITE_ROWS_H
#define MAINTAIN_ERASE_WRITE_ROWS_H

#include "maintain/erase/erasure.h"

/* What the record of one batch loses. */
struct shrinkage {
    struct csv_stats rows; /* of the table after it, less the same of the batch before */
    struct view_sizes own; /* under its own columns */
    struct view_sizes now; /* under today's */
    struct plan_summary plan;
};

/* One for each batch that has not expired, from the first, and one more. */
struct shrinkages {
    struct shrinkage *items;
    uint64_t first;
    uint64_t changed_in_digits;
};

/* Counts the member's keys and rows that go. Free `items` even if this fails. */
int rows_measure(struct member *member, struct shrinkages *shrinkages);

/* After that. It also stores what is to be remembered of the keys. */
int rows_write(struct erasure *erasure, const struct member *member, struct shrinkages *shrinkages);

#endif
