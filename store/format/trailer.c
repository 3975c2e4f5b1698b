#include "format/trailer.h"

#include <errno.h>
#include <inttypes.h>

#include "base/error.h"

static const char placeholder[] = "{rows}";

/* Without the spaces and separators that pad a trailer to the width of a row. */
static struct slice unpadded(struct slice line, char delimiter)
{
    line = slice_trim(line);
    while (line.size && line.data[line.size - 1] == delimiter)
        line = slice_trim((struct slice){line.data, line.size - 1});
    return line;
}

/* Takes a count off the line, leaving as many digits as the rest of the pattern starts with. */
static bool take_count(struct slice *line, struct slice rest, uint64_t *count)
{
    size_t digits = 0;

    *line = slice_trim(*line);
    while (digits < line->size && char_is_digit(line->data[digits]))
        digits++;
    for (size_t i = 0; digits && i < rest.size && char_is_digit(rest.data[i]); i++)
        digits--;

    struct slice number = {line->data, digits};
    *line = slice_after(*line, digits);
    return slice_to_number(number, count);
}

/* Leaves `*count` alone if the pattern has no count in it. */
static bool fits(struct slice pattern, struct slice line, char delimiter, uint64_t *count)
{
    pattern = unpadded(pattern, delimiter);
    line = unpadded(line, delimiter);
    while (pattern.size) {
        if (slice_starts_with(pattern, placeholder)) {
            pattern = slice_after(pattern, sizeof placeholder - 1);
            if (!take_count(&line, pattern, count))
                return false;
        } else if (line.size && line.data[0] == pattern.data[0]) {
            pattern = slice_after(pattern, 1);
            line = slice_after(line, 1);
        } else {
            return false;
        }
    }
    return line.size == 0;
}

/* An exporter that quotes or pads every field does so in the trailer too. */
static void join_fields(const struct csv_record *record, char delimiter, struct buffer *out)
{
    for (size_t i = 0; i < record->field_count; i++) {
        buffer_add_slice(out, slice_trim(record->fields[i]));
        buffer_add_char(out, delimiter);
    }
}

int trailer_check(const char *pattern, const struct csv_record *last, char delimiter, uint64_t rows)
{
    struct slice wanted = slice_of(pattern);
    struct buffer joined = {0};
    uint64_t count = rows;

    if (!last)
        return error_set(EBADMSG,
                         "the file ends without the trailer \"%s\"; deliver the whole file again",
                         slice_escape(wanted).string);

    join_fields(last, delimiter, &joined);
    int error = buffer_status(&joined);
    bool found = fits(wanted, last->raw, delimiter, &count) ||
                 (!last->bad_quote_field && fits(wanted, buffer_slice(&joined), delimiter, &count));
    buffer_release(&joined);
    if (error)
        return error;
    if (!found)
        return error_at_line(last->line,
                             "the last line is \"%s\", not the trailer \"%s\"; "
                             "the file may be cut short, so deliver it again",
                             slice_escape(last->raw).string, slice_escape(wanted).string);
    if (count != rows)
        return error_at_line(last->line,
                             "the trailer counts %" PRIu64 " rows, but the file has "
                             "%" PRIu64 "; deliver the whole file again",
                             count, rows);
    return 0;
}
