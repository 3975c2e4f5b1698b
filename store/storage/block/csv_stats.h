/*
 * Enough about some CSV lines to give their size under any number of columns. A row is stored with
 * the fields that the table had at the time, and padded with commas when it is read.
 */
#ifndef STORAGE_BLOCK_CSV_STATS_H
#define STORAGE_BLOCK_CSV_STATS_H

#include <stdint.h>

struct tally {
    uint64_t rows;
    uint64_t bytes;  /* with line ends, without padding */
    uint64_t fields; /* of those that padding makes up */
    uint64_t blanks; /* empty lines, which read as "" while there is one column */
};

static inline void tally_add(struct tally *tally, struct tally more)
{
    tally->rows += more.rows;
    tally->bytes += more.bytes;
    tally->fields += more.fields;
    tally->blanks += more.blanks;
}

static inline void tally_subtract(struct tally *tally, struct tally less)
{
    tally->rows -= less.rows;
    tally->bytes -= less.bytes;
    tally->fields -= less.fields;
    tally->blanks -= less.blanks;
}

/* One line of `size` bytes, before its line end. */
static inline struct tally tally_of_line(uint64_t size, uint64_t fields)
{
    return (struct tally){1, size + 1, fields, size == 0};
}

static inline uint64_t tally_size(struct tally tally, uint64_t columns)
{
    return tally.bytes + tally.rows * columns - tally.fields +
           (columns == 1 ? 2 * tally.blanks : 0);
}

#endif
