/* The types that all parts of the CSV reader share: its request, and the records it returns. */
#ifndef FORMAT_CSV_RECORD_H
#define FORMAT_CSV_RECORD_H

#include "format/csv/dialect.h"
#include "format/input.h"
#include "format/reader.h"

/* How much a line looks like the table's header. */
struct csv_header_score {
    size_t known;   /* how many of its fields name a column that the table knows */
    bool every_key; /* the table has a key, and the line names all of its columns */
};

/* What an earlier reading of the same bytes found. */
struct csv_reading {
    struct csv_dialect dialect;
    struct data_layout data;
    struct slice other_lines; /* as in struct reader_summary */
};

/* Everything that it points to must outlive the reader. */
struct csv_request {
    struct byte_input input;
    const struct csv_options *options;

    bool has_key;
    struct csv_header_score (*score_line)(void *context, const struct slice *fields, size_t count);
    void *score_context;

    /* With header = false: the names of the fields, in order. */
    const struct slice *names;
    size_t name_count;

    /* Set when the input continues a file at the start of a record: that file's dialect. */
    const struct csv_dialect *continues;
    /* The physical lines that come before the input. */
    uint64_t lines_before;
    /* If set, a file whose first line names no known column is all data, under this header. */
    const struct csv_dialect *fallback;
    /* If set, nothing is detected, and records other than those that it describes are refused. */
    const struct csv_reading *known;
};

/* Valid until the next call on the reader. */
struct csv_record {
    /* Unquoted and unescaped. The count is not checked against the header's. */
    const struct slice *fields;
    size_t field_count;
    struct slice raw;     /* as it stood in the file, in UTF-8, without its line end */
    uint64_t line;        /* the physical line that it starts on, from 1 */
    uint64_t inner_lines; /* how many line ends it has within its fields */
    /* These two are hints for rendering a view. False and 0 mean unknown. */
    bool needs_no_quotes;   /* no field needs quotes in a view */
    size_t rendered_size;   /* its size as a view's line; if raw.size, `raw` is that line */
    bool ended;             /* a line end follows it */
    size_t bad_quote_field; /* the first field, from 1, with text after its closing quote; or 0 */
};

/* The number of fields without trailing empty ones. The first `least` fields always count. */
static inline size_t csv_record_width(const struct csv_record *record, size_t least)
{
    size_t width = record->field_count;

    while (width > least && slice_trim(record->fields[width - 1]).size == 0)
        width--;
    return width;
}

/* Whether it has a field for each of the header's names, and no value beyond them. */
static inline bool csv_record_fits(const struct csv_record *record,
                                   const struct csv_dialect *header)
{
    size_t wanted = header->name_count;

    return (header->spare_column ? csv_record_width(record, wanted) : record->field_count) ==
           wanted;
}

#endif
