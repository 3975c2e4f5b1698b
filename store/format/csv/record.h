/* One record of a CSV file, as all parts of the CSV reader see it. */
#ifndef FORMAT_CSV_RECORD_H
#define FORMAT_CSV_RECORD_H

#include "format/request.h"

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
static inline bool csv_record_fits(const struct csv_record *record, const struct dialect *header)
{
    size_t wanted = header->name_count;

    return (header->spare_column ? csv_record_width(record, wanted) : record->field_count) ==
           wanted;
}

#endif
