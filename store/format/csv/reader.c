/*
 * The layers, from the input up:
 *
 *   compression, encoding   raw bytes to UTF-8
 *   window                  checked text, in bounded memory
 *   splitter                lines and records, by the scanner or the general reader (fields)
 *   header                  where the data starts, and its dialect
 *   filter                  which records under it are data
 *   reader                  which of those are not footer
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
#include "format/csv/filter.h"
#include "format/csv/header.h"
#include "format/trailer.h"

enum {
    LOOKAHEAD_MAX = 2 * RECORD_SIZE_MAX + 4, /* a record and a footer, each with its line end */
    SPLIT_CHUNK_SIZE = 64 << 10,
};

struct position {
    struct csv_cursor cursor;
    bool under_header; /* the last record was a header */
};

struct csv_reader {
    struct read_request request;
    struct csv_splitter splitter;
    struct dialect dialect; /* a fork borrows its parent's names */
    bool is_fork;
    struct csv_filter filter;

    struct position next;
    struct csv_cursor returned; /* just after the last record returned */
    struct data_layout data;    /* its records and digest are of those returned */

    struct position chunk_start; /* of a fork */
    struct data_layout before_chunk;

    bool has_footer;
    struct position lookahead;
    struct position last_ahead; /* just before the last record that the lookahead found */
    uint64_t rows_ahead;
    struct trailer_line trailer;
    struct buffer trailer_text; /* holds both of its spellings */
};

static int start(struct csv_reader *reader)
{
    const struct read_request *request = &reader->request;
    const struct dialect *model = request->known ? &request->known->dialect : request->continues;
    const struct text_window *window = &reader->splitter.window;
    struct dialect *dialect = &reader->dialect;

    int error = csv_splitter_init(&reader->splitter, request->input, request->compressions,
                                  model ? model->encoding : request->options->encoding);
    if (error)
        return error;
    dialect->compression = window->decompressor.compression;
    memcpy(dialect->encoding, window->decoder.encoding, sizeof dialect->encoding);
    if (model && !request->known)
        error = text_window_check_continues(window, model);
    if (model)
        dialect->compression = model->compression;
    if (!error)
        error = csv_header_find(&reader->data, request, &reader->splitter, dialect);
    if (error)
        return error;

    csv_filter_init(&reader->filter, request, dialect);
    reader->data.records = reader->data.digest = 0;
    reader->returned = (struct csv_cursor){reader->data.offset, reader->data.lines};
    reader->next = reader->lookahead =
        (struct position){reader->returned, reader->data.header_line && !request->known};
    reader->has_footer = request->options->skip_footer || request->options->trailer;
    return text_window_reach(&reader->splitter.window, reader->data.offset);
}

int csv_reader_new(struct csv_reader **reader, const struct read_request *request)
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
    csv_filter_release(&reader->filter);
    buffer_release(&reader->trailer_text);
    if (!reader->is_fork)
        dialect_release(&reader->dialect);
    csv_splitter_release(&reader->splitter);
    memory_free(reader);
}

struct dialect *csv_reader_dialect(struct csv_reader *reader)
{
    return &reader->dialect;
}

bool csv_reader_has_nul(const struct csv_reader *reader, struct slice text)
{
    return reader->splitter.window.has_nuls && text_has_nul(text);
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
        error = csv_filter_record(&reader->filter, *record, &position->under_header, &is_data);
        if (error)
            return error;
    }
    return 0;
}

static int keep_trailer(struct csv_reader *reader, const struct csv_record *record)
{
    const struct csv_syntax *syntax = &reader->splitter.syntax;
    struct buffer *text = &reader->trailer_text;

    /* An exporter that quotes or pads every field does so in the trailer too. */
    buffer_set(text, record->raw);
    for (size_t i = 0; i < csv_record_width(record, 1) && !record->bad_quote_field; i++) {
        if (i)
            csv_add_delimiter(syntax, text);
        buffer_add_slice(text, slice_trim(record->fields[i]));
    }
    if (!text->failed)
        reader->trailer = (struct trailer_line){record->line,
                                                {text->data, record->raw.size},
                                                slice_after(buffer_slice(text), record->raw.size),
                                                syntax->delimiter};
    return buffer_status(text);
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
    error = last ? keep_trailer(reader, last) : 0;
    return error ? error
                 : trailer_check(reader->request.options->trailer, &reader->trailer,
                                 &(struct trailer_facts){reader->data.records});
}

/* Whether `records` is fewer than the number that the footer and the trailer take up. */
static bool is_short_of_footer(const struct csv_reader *reader, uint64_t records)
{
    const struct read_options *options = reader->request.options;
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
            return reader->request.options->trailer && !reader->request.known
                       ? check_trailer(reader)
                       : 0;
        reader->last_ahead = before;
        reader->rows_ahead++;
    }
    reader->rows_ahead--;
    *has_more = true;
    return 0;
}

static int finish(const struct csv_reader *reader)
{
    const struct known_reading *known = reader->request.known;

    if (!known || reader->is_fork)
        return buffer_status(&reader->filter.other_lines);
    return data_layout_verify(&reader->data, &known->data);
}

int csv_reader_next(struct csv_reader *reader, const struct csv_record **record)
{
    bool has_more = true;
    int error = reader->has_footer ? look_ahead(reader, &has_more) : 0;

    if (!error && has_more)
        error = read_data(reader, &reader->next, record);
    if (error || !has_more || !*record) {
        *record = NULL;
        return error ? error : finish(reader);
    }

    const struct csv_record *found = *record;
    size_t fields_size = 0;
    for (size_t i = 0; i < found->field_count; i++)
        fields_size += found->fields[i].size;
    data_layout_count(&reader->data, found->raw, found->line, found->field_count, fields_size);
    reader->returned = reader->next.cursor;
    return 0;
}

int csv_reader_skip_all(struct csv_reader *reader)
{
    const struct csv_record *record;
    int error;

    do
        error = csv_reader_next(reader, &record);
    while (record);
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
    csv_filter_init(&made->filter, &made->request, &made->dialect);

    int error = csv_splitter_init(&made->splitter, (struct byte_input){read_nothing},
                                  COMPRESSIONS_NONE, "");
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
    return *found ? csv_filter_record(&reader->filter, record, &position->under_header, is_data)
                  : error;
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
    fork->before_chunk = fork->data;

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
    fork->splitter.window.has_nuls = window->has_nuls;
    return text_window_fill(
        &fork->splitter.window, start,
        (struct slice){text_window_text(window, start).data, end->offset - start});
}

void csv_reader_rewind(struct csv_reader *fork)
{
    fork->next = fork->chunk_start;
    fork->data = fork->before_chunk;
}

void csv_reader_join(struct csv_reader *parent, const struct csv_reader *fork)
{
    parent->data.records += fork->data.records;
    parent->data.digest += fork->data.digest;
    csv_filter_join(&parent->filter, &fork->filter);
}

void csv_reader_peek_run(struct csv_reader *reader, size_t most, struct plain_run *run)
{
    const struct csv_cursor *cursor = &reader->next.cursor;

    run->width = reader->dialect.name_count;
    assert(run->width);
    run->rows = reader->has_footer || reader->next.under_header ? 0 : most;
    plain_run_fill(run, &reader->splitter.syntax,
                   text_window_text(&reader->splitter.window, cursor->offset));
    if (csv_reader_has_nul(reader, (struct slice){run->text, plain_run_offset(run, run->rows)}))
        run->rows = 0;
    run->first_line = cursor->lines + 1;
    if (run->rows)
        run->rows = csv_filter_run(&reader->filter, run);
}

void csv_reader_pass_run(struct csv_reader *reader, const struct plain_run *run)
{
    for (size_t row = 0; row < run->rows; row++) {
        const struct slice raw = run_column_at(plain_run_columns(run, 0, run->width), row);

        data_layout_count(&reader->data, raw, run->first_line + row, run->width,
                          raw.size + 1 - run->width);
    }
    reader->next.cursor.offset += plain_run_offset(run, run->rows);
    reader->next.cursor.lines += run->rows;
    if (run->rows)
        reader->returned = reader->next.cursor;
}

struct reader_summary csv_reader_summary(const struct csv_reader *reader)
{
    const struct known_reading *known = reader->request.known;
    uint64_t trailers = reader->request.options->trailer ? 1 : 0;

    return (struct reader_summary){
        .lines = reader->has_footer ? reader->lookahead.cursor.lines : reader->next.cursor.lines,
        .data = reader->data,
        .other_lines = known ? known->other_lines : buffer_slice(&reader->filter.other_lines),
        .footer_size = reader->rows_ahead - min(reader->rows_ahead, trailers),
        .ended = !reader->splitter.unended,
        .trailer = reader->trailer,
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
