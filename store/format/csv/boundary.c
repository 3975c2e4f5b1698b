#include "format/csv/boundary.h"

#include <errno.h>

#include "format/csv/splitter.h"
#include "format/csv/syntax.h"
#include "format/encoding.h"

enum {
    SAMPLE_LINES = 100,
    CHUNK_SIZE = 16 << 10,
};

/* Takes a physical line and its end off the text. */
static struct slice take_line(struct slice *text)
{
    struct slice line = {text->data, csv_line_size(*text)};

    *text = slice_after(*text, line.size);
    if (text->size)
        *text = slice_after(*text, csv_line_end_size(*text));
    return line;
}

/*
 * Counts the sampled lines that contain `delimiter`. Sets `*spaced` if a space follows every
 * delimiter in the first such line.
 */
static size_t count_lines_with(struct slice text, char delimiter, bool *spaced)
{
    size_t count = 0;

    for (size_t i = 0; i < SAMPLE_LINES && text.size; i++) {
        struct slice line = take_line(&text);

        if (!memchr(line.data, delimiter, line.size) || count++ > 0)
            continue;
        *spaced = true;
        for (size_t at = 0; at + 1 < line.size; at++)
            *spaced &= line.data[at] != delimiter || line.data[at + 1] == ' ';
    }
    return count;
}

/* Before the header is known, the delimiter that most lines have stands in for the real one. */
static struct csv_syntax likely_syntax(const struct read_options *options, struct slice text)
{
    const char given[] = {options->delimiter, '\0'};
    const char *delimiters = options->delimiter ? given : CSV_DELIMITERS;
    struct csv_syntax best = csv_syntax_of(options, delimiters[0], false);
    size_t most = 0;

    for (; *delimiters; delimiters++) {
        bool spaced = false;
        size_t count = count_lines_with(text, *delimiters, &spaced);

        if (count > most) {
            best = csv_syntax_of(options, *delimiters, spaced && options->header);
            most = count;
        }
    }
    return best;
}

/* How many leading bytes have no quote or escape, so that each line end in them ends a record. */
static size_t simple_size(const struct csv_syntax *syntax, struct slice text)
{
    const char specials[] = {syntax->quote, syntax->escape};

    for (size_t i = 0; i < sizeof specials; i++) {
        const char *found = specials[i] ? memchr(text.data, specials[i], text.size) : NULL;

        if (found)
            text.size = (size_t)(found - text.data);
    }
    return text.size;
}

static size_t last_line_start(struct slice text, size_t size)
{
    while (size && !csv_is_line_end(text.data[size - 1]))
        size--;
    return size;
}

static size_t whole_records(const struct csv_syntax *syntax, struct slice text)
{
    size_t whole = last_line_start(text, simple_size(syntax, text));

    for (;;) {
        struct csv_frame frame = {0};
        struct slice rest = slice_after(text, whole);
        size_t mark = csv_mark_size(rest);

        if (!csv_frame_extend(&frame, syntax, slice_after(rest, mark), SIZE_MAX, false))
            return whole;
        whole += mark + frame.size + 1;
    }
}

static size_t whole_text(const struct dialect *dialect, const struct read_options *options,
                         struct slice text)
{
    /* If the previous line ended with CRLF, a final CR is not a line end until its LF arrives. */
    if (slice_ends_with(text, "\r")) {
        size_t start = last_line_start(text, text.size - 1);

        text.size -= slice_ends_with((struct slice){text.data, start}, "\r\n");
    }

    struct slice rest = text;
    for (uint64_t i = 0; !dialect && i < options->skip_lines && rest.size; i++)
        take_line(&rest);
    if (rest.size == 0)
        return last_line_start(text, text.size);

    struct csv_syntax syntax =
        dialect ? csv_syntax_of_dialect(options, dialect) : likely_syntax(options, rest);
    return text.size - rest.size + whole_records(&syntax, rest);
}

/*
 * Decodes `raw` until `out` has `limit` bytes, and returns the number of raw bytes consumed. It
 * stops silently at an error, which the reader will report.
 */
static size_t decode(struct slice raw, const char *encoding, size_t limit, struct buffer *out)
{
    struct decoder decoder;
    int error = decoder_init(&decoder, byte_input_of(&raw), encoding);

    out->size = 0;
    while (!error && out->size < limit) {
        size_t room = limit - out->size < CHUNK_SIZE ? limit - out->size : CHUNK_SIZE;
        char *end = buffer_reserve(out, room);
        size_t got;

        if (!end || decoder_read(&decoder, end, room, &got) || got == 0)
            break;
        out->size += got;
    }

    size_t used = (size_t)decoder.bytes_converted;
    decoder_release(&decoder);
    return used;
}

size_t csv_whole_records(const struct dialect *dialect, const struct read_options *options,
                         struct slice raw)
{
    const char *encoding = dialect ? dialect->encoding : options->encoding;

    if (raw.size == 0 || (dialect ? dialect->compression : compression_of(raw)) != COMPRESSION_NONE)
        return 0;
    if (!encoding_resolve(encoding, raw)[0])
        return whole_text(dialect, options, raw);

    struct buffer text = {0};
    decode(raw, encoding, SIZE_MAX, &text);

    size_t whole = text.size ? whole_text(dialect, options, buffer_slice(&text)) : 0;
    size_t used = decode(raw, encoding, whole, &text);
    bool reached = text.size == whole;
    buffer_release(&text);
    return reached ? used : 0;
}

int csv_measure_first_record(const struct dialect *dialect, const struct read_options *options,
                             struct byte_input input, struct csv_first_record *first)
{
    struct csv_splitter splitter = {.syntax = csv_syntax_of_dialect(options, dialect)};
    const struct csv_record *record = NULL;

    int error = csv_splitter_init(&splitter, input, COMPRESSIONS_USUAL, dialect->encoding);
    if (!error)
        error = csv_splitter_next(&splitter, &(struct csv_cursor){0}, &record);
    *first = (struct csv_first_record){0};
    if (!error && record)
        *first = (struct csv_first_record){record->field_count, record->raw.size,
                                           csv_record_fits(record, dialect)};
    csv_splitter_release(&splitter);
    return error == EBADMSG ? 0 : error;
}
