/*
 * A run of the simplest records, found by one SIMD pass: consecutive lines that have the same
 * number of fields and hold nothing that a view would quote.
 */
#ifndef FORMAT_CSV_PLAIN_RUN_H
#define FORMAT_CSV_PLAIN_RUN_H

#include "format/csv/syntax.h"

/* These limits keep a whole run in the L1 cache. */
enum {
    PLAIN_RUN_ROWS = 96,
    PLAIN_RUN_BYTES = 16 << 10,
    PLAIN_RUN_FIELDS = 3072,
};

struct plain_run {
    const char *text;
    size_t rows; /* the caller may lower this */
    size_t width;
    size_t return_size; /* 1 if lines end with CRLF, else 0 */
    uint64_t first_line;
    /* The offset of each field, then that of the line after the last row. */
    uint16_t starts[PLAIN_RUN_FIELDS + 2 * 64];
};

/* Fills the run with up to `run->rows` first records of `text`. Set `width` too beforehand. */
void plain_run_fill(struct plain_run *run, const struct csv_syntax *syntax, struct slice text);

/* The offset of a row in the text. For `row` equal to `rows`, the end of the last row. */
static inline size_t plain_run_offset(const struct plain_run *run, size_t row)
{
    return run->starts[row * run->width];
}

/* One or more adjacent fields, across all rows of a plain run. */
struct run_column {
    const char *text;
    const uint16_t *starts;
    size_t stride;
    size_t fields;
    size_t end_size; /* of the separator or line end after them */
};

static inline struct run_column plain_run_columns(const struct plain_run *run, size_t first,
                                                  size_t count)
{
    return (struct run_column){run->text, run->starts + first, run->width, count,
                               1 + (first + count == run->width ? run->return_size : 0)};
}

static inline struct run_column plain_run_column(const struct plain_run *run, size_t field)
{
    return plain_run_columns(run, field, 1);
}

static inline struct slice run_column_at(struct run_column column, size_t row)
{
    const uint16_t *starts = column.starts + row * column.stride;

    return (struct slice){column.text + starts[0],
                          (size_t)starts[column.fields] - starts[0] - column.end_size};
}

#endif
