#include "format/csv/stray_quotes.h"

#include "base/error.h"

int csv_check_swallowed_rows(const struct csv_record *record, const struct dialect *header,
                             const struct csv_syntax *syntax)
{
    struct slice rest = slice_after(record->raw, csv_line_size(record->raw));

    while (rest.size) {
        rest = slice_after(rest, csv_line_end_size(rest));

        struct slice line = {rest.data, csv_line_size(rest)};
        if (csv_count_delimiters(syntax, line) + 1 >= header->name_count)
            return error_at_line(
                record->line,
                "the quote that opens field %zu is never closed, and "
                "runs into the rows below; close it, or set escape = '\\' if the file "
                "writes \\\", or quote = '' if its quotes are text",
                record->bad_quote_field);
        rest = slice_after(rest, line.size);
    }
    return 0;
}

bool csv_record_hides_rows(const struct csv_record *record, const struct dialect *header,
                           const struct csv_syntax *syntax)
{
    struct slice rest = record->raw;

    if (record->inner_lines < 2 || header->name_count < 3)
        return false;
    for (size_t rows = 0;;) {
        struct slice line = {rest.data, csv_line_size(rest)};
        size_t fields = csv_count_delimiters(syntax, line) + 1;

        if (line.size &&
            (fields < header->name_count || fields > header->name_count + header->spare_column))
            return false;
        rows += line.size != 0;
        if (line.size == rest.size)
            return rows >= 3;
        rest = slice_after(rest, line.size);
        rest = slice_after(rest, csv_line_end_size(rest));
    }
}
