/*
 * A batch of records, to be processed column by column. It takes only the simplest records:
 * consecutive lines that have the same number of fields and hold nothing that a view would quote.
 */
#ifndef FORMAT_CSV_RECORD_BATCH_H
#define FORMAT_CSV_RECORD_BATCH_H

#include "format/csv/syntax.h"

/* These limits keep a whole batch in the L1 cache. */
enum {
    RECORD_BATCH_ROWS = 96,
    RECORD_BATCH_BYTES = 16 << 10,
    RECORD_BATCH_FIELDS = 3072,
};

struct record_batch {
    const char *text;
    size_t rows; /* the caller may lower this */
    size_t width;
    size_t return_size; /* 1 if lines end with CRLF, else 0 */
    uint64_t first_line;
    /* The offset of each field, then that of the line after the last row. */
    uint16_t starts[RECORD_BATCH_FIELDS + 2 * 64];
};

/* Fills the batch with the first records of `text`, possibly none. Set `width` beforehand. */
void record_batch_fill(struct record_batch *records, const struct csv_syntax *syntax,
                       struct slice text);

/* The offset of a row in the text. For `row` equal to `rows`, the end of the last row. */
static inline size_t record_batch_offset(const struct record_batch *records, size_t row)
{
    return records->starts[row * records->width];
}

/* One or more adjacent fields, across all rows of a record batch. */
struct record_column {
    const char *text;
    const uint16_t *starts;
    size_t stride;
    size_t fields;
    size_t end_size; /* of the separator or line end after them */
};

static inline struct record_column record_batch_columns(const struct record_batch *records,
                                                        size_t first, size_t count)
{
    return (struct record_column){records->text, records->starts + first, records->width, count,
                                  1 + (first + count == records->width ? records->return_size : 0)};
}

static inline struct record_column record_batch_column(const struct record_batch *records,
                                                       size_t field)
{
    return record_batch_columns(records, field, 1);
}

static inline struct slice record_column_at(struct record_column column, size_t row)
{
    const uint16_t *starts = column.starts + row * column.stride;

    return (struct slice){column.text + starts[0],
                          (size_t)starts[column.fields] - starts[0] - column.end_size};
}

#endif
