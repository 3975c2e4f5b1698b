#include "format/csv/filter.h"

#include "base/error.h"
#include "format/csv/splitter.h"
#include "format/csv/stray_quotes.h"

void csv_filter_init(struct csv_filter *filter, const struct read_request *request,
                     const struct dialect *dialect)
{
    *filter =
        (struct csv_filter){request, dialect, csv_syntax_of_dialect(request->options, dialect)};
    csv_repeated_header_init(&filter->repeated_header, request, dialect);
}

void csv_filter_release(struct csv_filter *filter)
{
    csv_repeated_header_release(&filter->repeated_header);
    buffer_release(&filter->other_lines);
}

static void set_bits(struct buffer *bitmap, size_t byte, unsigned bits)
{
    if (byte >= bitmap->size)
        buffer_add_repeated(bitmap, '\0', byte + 1 - bitmap->size);
    if (!bitmap->failed)
        bitmap->data[byte] = (char)((unsigned char)bitmap->data[byte] | bits);
}

static bool was_data(const struct read_request *request, struct slice raw, uint64_t line)
{
    const struct slice bitmap = request->known->other_lines;
    const uint64_t bit = line - request->lines_before - 1;

    return raw.size &&
           (bit / 8 >= bitmap.size || !((unsigned char)bitmap.data[bit / 8] >> bit % 8 & 1));
}

/* The dashes that sqlcmd, SQL*Plus and psql draw under a header. */
static bool is_underline(const struct csv_record *record, const struct csv_syntax *syntax)
{
    struct slice raw = record->raw;

    for (size_t i = 0; i < raw.size; i++) {
        if (raw.data[i] != syntax->delimiter && !strchr(syntax->delimiter_rest, raw.data[i]) &&
            !strchr("-+ ", raw.data[i]))
            return false;
    }
    return memmem(raw.data, raw.size, "--", 2) != NULL;
}

static inline bool is_noise(const struct csv_filter *filter, struct slice raw, size_t field_count,
                            size_t first_size)
{
    char delimiter = filter->syntax.delimiter;

    if (raw.size == 0 || raw.data[0] == delimiter || raw.data[0] == ' ' || raw.data[0] == '\t')
        return csv_is_blank(raw, &filter->syntax);
    if (field_count == 1 && filter->dialect->name_count > 1 && csv_is_type_line(raw))
        return true;
    return field_count <= 2 && first_size <= strlen("sep=;") &&
           csv_announced_delimiter(raw) == delimiter;
}

static int refuse_other_header(const struct csv_record *record)
{
    return error_at_line(
        record->line,
        "\"%s\" is a second header, with other columns or another "
        "order; deliver the rows under it as a file of their own, or, if it is data, "
        "set header = false and skip_lines",
        slice_escape(record->raw).string);
}

static inline int classify(struct csv_filter *filter, const struct csv_record *record,
                           bool *under_header, bool *is_data)
{
    const struct dialect *dialect = filter->dialect;
    enum csv_line_kind kind = CSV_DATA;

    *is_data = false;
    if (is_noise(filter, record->raw, record->field_count, record->fields[0].size))
        return 0;
    if (*under_header) {
        *under_header = false;
        if (is_underline(record, &filter->syntax))
            return 0;
    }
    if (record->field_count > (size_t)COLUMNS_MAX + dialect->spare_column)
        return csv_refuse_columns(record->line);

    int error =
        record->bad_quote_field ? csv_check_swallowed_rows(record, dialect, &filter->syntax) : 0;
    if (!error && csv_repeated_header_suspect(&filter->repeated_header, record))
        error = csv_repeated_header_classify(&filter->repeated_header, record, &kind);
    if (!error && kind == CSV_OTHER_HEADER)
        return refuse_other_header(record);
    *under_header = kind == CSV_SAME_HEADER;
    *is_data = kind == CSV_DATA;
    return error;
}

int csv_filter_record(struct csv_filter *filter, const struct csv_record *record,
                      bool *under_header, bool *is_data)
{
    if (filter->request->known) {
        *is_data = was_data(filter->request, record->raw, record->line);
        return 0;
    }

    int error = classify(filter, record, under_header, is_data);
    if (!error && !*is_data && record->raw.size) {
        const uint64_t bit = record->line - filter->request->lines_before - 1;

        set_bits(&filter->other_lines, bit / 8, 1U << bit % 8);
    }
    return error;
}

size_t csv_filter_run(const struct csv_filter *filter, const struct plain_run *run)
{
    const struct read_request *request = filter->request;
    const struct run_column lines = plain_run_columns(run, 0, run->width);
    const struct run_column firsts = plain_run_column(run, 0);
    const size_t most =
        request->known ? run->rows : csv_repeated_header_count_data(&filter->repeated_header, run);

    for (size_t row = 0; row < most; row++) {
        const struct slice raw = run_column_at(lines, row);

        if (csv_mark_size(raw) ||
            (request->known ? !was_data(request, raw, run->first_line + row)
                            : is_noise(filter, raw, run->width, run_column_at(firsts, row).size)))
            return row;
    }
    return most;
}

void csv_filter_join(struct csv_filter *filter, const struct csv_filter *other)
{
    filter->other_lines.failed |= other->other_lines.failed;
    for (size_t i = 0; i < other->other_lines.size; i++)
        set_bits(&filter->other_lines, i, (unsigned char)other->other_lines.data[i]);
}
