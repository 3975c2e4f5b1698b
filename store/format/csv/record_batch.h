/*
 * Many records at once, to be worked on column by column. A sheet takes only the plainest: lines
 * that follow one another, have the same number of fields, and hold nothing that a view would
 * quote.
 */
#ifndef FORMAT_CSV_RECORD_BATCH_H
#define FORMAT_CSV_RECORD_BATCH_H

#include "format/csv/syntax.h"

/* All of it is to stay in the processor's nearest cache. */
enum {
    CSV_SHEET_ROWS = 96,
    CSV_SHEET_BYTES = 16 << 10,
    CSV_SHEET_FIELDS = 3072,
};

struct csv_sheet {
    const char *text;
    size_t rows; /* its user may lower this */
    size_t width;
    size_t return_size; /* 1 if lines end with CRLF, else 0 */
    uint64_t first_line;
    uint16_t starts[CSV_SHEET_FIELDS + 2 * 64]; /* of each field, and of the line after the last */
};

/* Fills a sheet whose width is set with the first records of `text`, or with none. */
void csv_sheet_fill(struct csv_sheet *sheet, const struct csv_syntax *syntax, struct text text);

/* Where a row starts in the text; or, for the row after the last, where they end. */
static inline size_t csv_sheet_offset(const struct csv_sheet *sheet, size_t row)
{
    return sheet->starts[row * sheet->width];
}

/* The same stretch of fields in each row of a sheet, from the top. */
struct csv_column {
    const char *text;
    const uint16_t *starts;
    size_t stride;
    size_t fields;
    size_t end_size; /* of the separator or line end after them */
};

static inline struct csv_column csv_sheet_columns(const struct csv_sheet *sheet, size_t first,
                                                  size_t count)
{
    return (struct csv_column){sheet->text, sheet->starts + first, sheet->width, count,
                               1 + (first + count == sheet->width ? sheet->return_size : 0)};
}

static inline struct csv_column csv_sheet_column(const struct csv_sheet *sheet, size_t field)
{
    return csv_sheet_columns(sheet, field, 1);
}

static inline struct text csv_column_at(struct csv_column column, size_t row)
{
    const uint16_t *starts = column.starts + row * column.stride;

    return (struct text){column.text + starts[0],
                         (size_t)starts[column.fields] - starts[0] - column.end_size};
}

#endif
