/*
 * Enough about some CSV lines to give their size under any number of columns. A row is stored with
 * the fields that the table had at the time, and padded with commas when it is read.
 */
#ifndef STORAGE_BLOCK_CSV_STATS_H
#define STORAGE_BLOCK_CSV_STATS_H

#include <stdbool.h>
#include <stdint.h>

struct csv_stats {
    uint64_t rows;
    uint64_t bytes;  /* with line ends, without padding */
    uint64_t fields; /* stored fields, in total; padding supplies the rest */
    uint64_t blanks; /* empty lines, which read as "" while there is one column */
};

static inline void csv_stats_add(struct csv_stats *stats, struct csv_stats more)
{
    stats->rows += more.rows;
    stats->bytes += more.bytes;
    stats->fields += more.fields;
    stats->blanks += more.blanks;
}

static inline void csv_stats_subtract(struct csv_stats *stats, struct csv_stats less)
{
    stats->rows -= less.rows;
    stats->bytes -= less.bytes;
    stats->fields -= less.fields;
    stats->blanks -= less.blanks;
}

/* One line of `size` bytes, before its line end. */
static inline struct csv_stats csv_stats_of_line(uint64_t size, uint64_t fields)
{
    return (struct csv_stats){1, size + 1, fields, size == 0};
}

/* Whether they may be of the same lines, stored with more or less padding. */
static inline bool csv_stats_agree(struct csv_stats a, struct csv_stats b)
{
    return a.rows == b.rows && a.bytes - a.fields == b.bytes - b.fields;
}

static inline uint64_t csv_stats_size(struct csv_stats stats, uint64_t columns)
{
    return stats.bytes + stats.rows * columns - stats.fields +
           (columns == 1 ? 2 * stats.blanks : 0);
}

#endif
