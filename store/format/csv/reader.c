/*
 * The layers, from the input up:
 *
 *   compression, encoding   raw bytes to UTF-8
 *   window                  checked text, in bounded memory
 *   splitter                lines and records, by the scanner or the general reader (fields)
 *   header                  where the data starts, and its dialect
 *   reader                  which records are data
 *
 * A footer is known only by the end of the file coming after it. So where there is one, a lookahead
 * goes that many records ahead, and a record is returned only once the lookahead has found one
 * more.
 */
#include "format/csv/reader.h"

#include <assert.h>
#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/thresholds.h"
#include "format/csv/header.h"
#include "format/csv/repeated_header.h"
#include "format/csv/stray_quotes.h"
#include "format/csv/trailer.h"

enum {
    LOOKAHEAD_MAX = 2 * CSV_RECORD_MAX + 4, /* a record and a footer, each with its line end */
    SPLIT_CHUNK_SIZE = 64 << 10,
};

struct position {
    struct csv_cursor cursor;
    bool under_header; /* the last record was a header */
};

struct csv_reader {
    struct csv_request request;
    struct csv_splitter splitter;
    struct csv_dialect dialect; /* a fork borrows its parent's names */
    bool is_fork;
    struct csv_header header;
    struct csv_repeated_header repeated_header;

    struct position next;
    struct csv_cursor returned; /* just after the last record returned */
    uint64_t rows;

    struct position chunk_start; /* of a fork */
    uint64_t rows_before_chunk;

    bool has_footer;
    struct position lookahead;
    struct position last_ahead; /* just before the last record that the lookahead found */
    uint64_t rows_ahead;
};

/* Whether the input starts as ASCII. In UTF-16 or UTF-32 its separators would have zero bytes. */
static bool is_narrow_text(const struct peekable_input *source, char delimiter)
{
    bool has_separator = false;

    for (size_t i = 0; i < source->start_size; i++) {
        unsigned char byte = (unsigned char)source->start[i];

        if (byte == 0 || byte >= 0x80)
            return false;
        has_separator |= byte == (unsigned char)delimiter || byte == '\n';
    }
    return has_separator;
}

static bool is_wide_encoding(const char *encoding)
{
    return slice_starts_with(slice_of(encoding), "UTF-16") ||
           slice_starts_with(slice_of(encoding), "UTF-32");
}

/* A change of encoding or compression in the middle would leave a file that nothing can read. */
static int check_continuation(const struct csv_dialect *dialect, const struct text_window *window,
                              const struct csv_dialect *continues)
{
    if (dialect->compression != continues->compression && window->decompressor.source.start_size)
        return error_set(EBADMSG, "the added bytes are not compressed as the file is; "
                                  "deliver them as a file of their own");
    if (strcmp(dialect->encoding, continues->encoding) != 0)
        return error_set(EBADMSG, "the added bytes start with the BOM of another encoding than "
                                  "the file's; deliver them as a file of their own");
    if (is_wide_encoding(continues->encoding) &&
        is_narrow_text(&window->decoder.source, continues->delimiter))
        return error_set(EBADMSG,
                         "the added bytes are ASCII, but the file is in %s; "
                         "deliver them as a file of their own",
                         continues->encoding);
    return 0;
}

static int start(struct csv_reader *reader)
{
    const struct csv_request *request = &reader->request;
    const struct csv_dialect *continues = request->continues;
    const struct text_window *window = &reader->splitter.window;
    struct csv_dialect *dialect = &reader->dialect;

    int error = csv_splitter_init(&reader->splitter, request->input,
                                  continues ? continues->encoding : request->options->encoding);
    if (error)
        return error;
    dialect->compression = window->decompressor.compression;
    memcpy(dialect->encoding, window->decoder.encoding, sizeof dialect->encoding);
    if (continues) {
        error = check_continuation(dialect, window, continues);
        dialect->compression = continues->compression;
    }

    reader->next.cursor.lines = request->lines_before;
    if (!error)
        error = csv_header_find(&reader->header, request, &reader->splitter, &reader->next.cursor,
                                dialect);
    if (error)
        return error;
    csv_repeated_header_init(&reader->repeated_header, request, dialect);
    reader->next.under_header = reader->header.line != 0;
    reader->returned = reader->next.cursor;
    reader->lookahead = reader->next;
    reader->has_footer = request->options->skip_footer || request->options->trailer;
    return 0;
}

int csv_reader_new(struct csv_reader **reader, const struct csv_request *request)
{
    *reader = memory_zeroed(1, sizeof **reader);
    if (!*reader)
        return ENOMEM;
    (*reader)->request = *request;

    int error = start(*reader);
    if (error) {
        csv_reader_destroy(*reader);
        *reader = NULL;
    }
    return error;
}

void csv_reader_destroy(struct csv_reader *reader)
{
    if (!reader)
        return;
    csv_repeated_header_release(&reader->repeated_header);
    if (!reader->is_fork)
        csv_dialect_release(&reader->dialect);
    csv_splitter_release(&reader->splitter);
    memory_free(reader);
}

const struct csv_dialect *csv_reader_dialect(const struct csv_reader *reader)
{
    return &reader->dialect;
}

uint64_t csv_reader_header_line(const struct csv_reader *reader)
{
    return reader->header.line;
}

/* The dashes that sqlcmd, SQL*Plus and psql draw under a header. */
static bool is_underline(const struct csv_record *record, char delimiter)
{
    struct slice raw = record->raw;

    for (size_t i = 0; i < raw.size; i++) {
        if (raw.data[i] != delimiter && !strchr("-+ ", raw.data[i]))
            return false;
    }
    return memmem(raw.data, raw.size, "--", 2) != NULL;
}

static inline bool is_noise(const struct csv_reader *reader, struct slice raw, size_t field_count,
                            size_t first_size)
{
    char delimiter = reader->dialect.delimiter;

    if (raw.size == 0 || raw.data[0] == delimiter || raw.data[0] == ' ' || raw.data[0] == '\t')
        return csv_is_blank(raw, delimiter);
    if (field_count == 1 && reader->dialect.name_count > 1 && csv_is_type_line(raw))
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

/* Sets `*is_data`, or refuses a record that invalidates the file. Inlined: it runs on each row. */
static ALWAYS_INLINE int examine(struct csv_reader *reader, struct position *position,
                                 const struct csv_record *record, bool *is_data)
{
    enum csv_line_kind kind = CSV_DATA;

    *is_data = false;
    if (is_noise(reader, record->raw, record->field_count, record->fields[0].size))
        return 0;
    if (position->under_header) {
        position->under_header = false;
        if (is_underline(record, reader->dialect.delimiter))
            return 0;
    }
    if (record->field_count > (size_t)CSV_COLUMNS_MAX + reader->dialect.spare_column)
        return csv_refuse_columns(record->line);

    int error = record->bad_quote_field ? csv_check_swallowed_rows(record, &reader->dialect) : 0;
    if (!error && csv_repeated_header_suspect(&reader->repeated_header, record))
        error = csv_repeated_header_classify(&reader->repeated_header, record, &kind);
    if (!error && kind == CSV_OTHER_HEADER)
        return refuse_other_header(record);
    position->under_header = kind == CSV_SAME_HEADER;
    *is_data = kind == CSV_DATA;
    return error;
}

static int refuse_lookahead(const struct csv_reader *reader)
{
    return error_at_line(reader->next.cursor.lines + 1,
                         "what may be the footer runs on for over 32 MiB; "
                         "lower skip_footer, or remove the blank lines");
}

/* Moves a position past its next data record. The window keeps all from `reader->next` on. */
static ALWAYS_INLINE int read_data(struct csv_reader *reader, struct position *position,
                                   const struct csv_record **record)
{
    for (bool is_data = false; !is_data;) {
        /* Until the lookahead finds a record, there is nothing to come back for. */
        if (position == &reader->lookahead && reader->rows_ahead == 0)
            reader->next = reader->lookahead;
        reader->splitter.window.keep = reader->next.cursor.offset;

        int error = csv_splitter_next(&reader->splitter, &position->cursor, record);
        if (error || !*record)
            return error;
        if (position->cursor.offset - reader->next.cursor.offset > LOOKAHEAD_MAX)
            return refuse_lookahead(reader);
        error = examine(reader, position, *record, &is_data);
        if (error)
            return error;
    }
    return 0;
}

static int check_trailer(struct csv_reader *reader)
{
    const struct csv_record *last = NULL;
    struct position position = reader->last_ahead;

    if (position.cursor.offset < reader->next.cursor.offset)
        position = reader->next;

    int error = reader->rows_ahead ? read_data(reader, &position, &last) : 0;
    if (error)
        return error;
    return csv_trailer_check(reader->request.options->trailer, last, reader->dialect.delimiter,
                             reader->rows);
}

/* Whether `records` is fewer than the number that the footer and the trailer take up. */
static bool is_short_of_footer(const struct csv_reader *reader, uint64_t records)
{
    const struct csv_options *options = reader->request.options;
    uint64_t trailers = options->trailer ? 1 : 0;

    return records < trailers || records - trailers < options->skip_footer;
}

/* Advances the lookahead until the next record is known not to be footer, or the file ends. */
static NOINLINE int look_ahead(struct csv_reader *reader, bool *has_more)
{
    *has_more = false;
    while (!reader->rows_ahead || is_short_of_footer(reader, reader->rows_ahead - 1)) {
        struct position before = reader->lookahead;
        const struct csv_record *record;
        int error = read_data(reader, &reader->lookahead, &record);

        if (error)
            return error;
        if (!record)
            return reader->request.options->trailer ? check_trailer(reader) : 0;
        reader->last_ahead = before;
        reader->rows_ahead++;
    }
    reader->rows_ahead--;
    *has_more = true;
    return 0;
}

int csv_reader_next(struct csv_reader *reader, const struct csv_record **record)
{
    bool has_more = true;
    int error = reader->has_footer ? look_ahead(reader, &has_more) : 0;

    if (!error && has_more)
        error = read_data(reader, &reader->next, record);
    if (error || !has_more) {
        *record = NULL;
    } else if (*record) {
        reader->returned = reader->next.cursor;
        reader->rows++;
    }
    return error;
}

static int read_nothing(void *context, void *into, size_t room, size_t *got)
{
    (void)context;
    (void)into;
    (void)room;
    *got = 0;
    return 0;
}

int csv_reader_fork(struct csv_reader **fork, const struct csv_reader *parent)
{
    struct csv_reader *made = *fork = memory_zeroed(1, sizeof *made);

    if (!made)
        return ENOMEM;
    made->is_fork = true;
    made->request = parent->request;
    made->dialect = parent->dialect;
    made->splitter.syntax = parent->splitter.syntax;
    csv_repeated_header_init(&made->repeated_header, &made->request, &made->dialect);

    int error = csv_splitter_init(&made->splitter, (struct byte_input){read_nothing}, "");
    if (error) {
        csv_reader_destroy(made);
        *fork = NULL;
    }
    return error;
}

/* Moves a position past one record of any kind, or clears `*found` at the end. */
static int pass_record(struct csv_reader *reader, struct position *position, bool *found,
                       bool *is_data)
{
    const struct csv_record *record;
    int error = csv_splitter_next(&reader->splitter, &position->cursor, &record);

    *found = !error && record;
    return *found ? examine(reader, position, record, is_data) : error;
}

/*
 * Skips a chunk of records and one more, which must be data so that `under_header` is known to be
 * false. Errors are not reported here, because the skipped records may hold an earlier one.
 */
static bool skip_chunk(struct csv_reader *reader)
{
    struct position position = {reader->next.cursor, false};
    bool found;
    bool is_data = false;

    csv_splitter_skip_chunk(&reader->splitter, &position.cursor);
    if (position.cursor.offset == reader->next.cursor.offset ||
        pass_record(reader, &position, &found, &is_data) || !is_data)
        return false;
    reader->next = position;
    return true;
}

/* Whether enough records follow that none before them is footer. Errors are reported later. */
static bool is_clear_of_footer(struct csv_reader *reader)
{
    struct position position = reader->next;
    bool found;
    bool is_data;

    for (uint64_t records = 0; is_short_of_footer(reader, records); records += is_data)
        if (pass_record(reader, &position, &found, &is_data) || !found ||
            position.cursor.offset - reader->next.cursor.offset > SPLIT_CHUNK_SIZE)
            return false;
    return true;
}

int csv_reader_hand_out(struct csv_reader *parent, struct csv_reader *fork, bool *found)
{
    struct text_window *window = &parent->splitter.window;
    const struct csv_cursor *end = &parent->next.cursor;
    uint64_t start = window->keep = end->offset;
    bool is_data;

    assert(fork->is_fork);
    fork->next = fork->chunk_start = parent->next;
    fork->rows_before_chunk = fork->rows;

    /* The window probably ends inside the first record, so reading that refills the window. */
    int error = pass_record(parent, &parent->next, found, &is_data);
    for (bool more = *found && !error && !skip_chunk(parent);
         more && !error && end->offset - start < min(SPLIT_CHUNK_SIZE, thresholds.chunk);)
        error = pass_record(parent, &parent->next, &more, &is_data);
    if (error)
        return error;
    if (!is_clear_of_footer(parent)) {
        parent->next = fork->next;
        *found = false;
    }
    parent->lookahead = parent->next;
    parent->rows_ahead = 0;
    if (!*found)
        return 0;
    return text_window_fill(
        &fork->splitter.window, start,
        (struct slice){text_window_text(window, start).data, end->offset - start});
}

void csv_reader_rewind(struct csv_reader *fork)
{
    fork->next = fork->chunk_start;
    fork->rows = fork->rows_before_chunk;
}

void csv_reader_join(struct csv_reader *parent, const struct csv_reader *fork)
{
    parent->rows += fork->rows;
}

void csv_reader_peek_run(struct csv_reader *reader, size_t most, struct plain_run *run)
{
    const struct csv_cursor *cursor = &reader->next.cursor;
    const size_t width = run->width = reader->dialect.name_count;

    assert(width);
    run->rows = reader->has_footer || reader->next.under_header ? 0 : most;
    plain_run_fill(run, &reader->splitter.syntax,
                   text_window_text(&reader->splitter.window, cursor->offset));
    run->first_line = cursor->lines + 1;
    if (!run->rows)
        return;

    const struct run_column lines = plain_run_columns(run, 0, width);
    const struct run_column firsts = plain_run_column(run, 0);
    const size_t data = csv_repeated_header_count_data(&reader->repeated_header, run);
    size_t rows = 0;
    while (rows < data && !csv_mark_size(run_column_at(lines, rows)) &&
           !is_noise(reader, run_column_at(lines, rows), width, run_column_at(firsts, rows).size))
        rows++;
    run->rows = rows;
}

void csv_reader_pass_run(struct csv_reader *reader, const struct plain_run *run)
{
    reader->next.cursor.offset += plain_run_offset(run, run->rows);
    reader->next.cursor.lines += run->rows;
    reader->rows += run->rows;
}

struct csv_summary csv_reader_summary(const struct csv_reader *reader)
{
    uint64_t trailers = reader->request.options->trailer ? 1 : 0;

    return (struct csv_summary){
        .lines = reader->has_footer ? reader->lookahead.cursor.lines : reader->next.cursor.lines,
        .lines_skipped = reader->header.lines_skipped,
        .footer_size = reader->rows_ahead - min(reader->rows_ahead, trailers),
        .ended = !reader->splitter.unended,
    };
}

int csv_reader_next_footer(struct csv_reader *reader, const struct csv_record **record)
{
    return read_data(reader, &reader->next, record);
}

bool csv_reader_resume_point(const struct csv_reader *reader, uint64_t *offset, uint64_t *lines)
{
    *offset = reader->returned.offset;
    *lines = reader->returned.lines;
    return reader->dialect.compression == COMPRESSION_NONE && !reader->dialect.encoding[0];
}

int csv_measure_first_record(const struct csv_dialect *dialect, const struct csv_options *options,
                             struct byte_input input, struct csv_first_record *first)
{
    struct csv_splitter splitter = {
        .syntax = csv_syntax_of(options, dialect->delimiter, dialect->spaced)};
    const struct csv_record *record = NULL;

    int error = csv_splitter_init(&splitter, input, dialect->encoding);
    if (!error)
        error = csv_splitter_next(&splitter, &(struct csv_cursor){0}, &record);
    *first = (struct csv_first_record){0};
    if (!error && record)
        *first = (struct csv_first_record){record->field_count, record->raw.size,
                                           csv_record_fits(record, dialect)};
    csv_splitter_release(&splitter);
    return error == EBADMSG ? 0 : error;
}
