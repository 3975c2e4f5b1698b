#include "format/csv/splitter.h"

#include <errno.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/thresholds.h"
#include "format/csv/chunker.h"

int csv_splitter_init(struct csv_splitter *splitter, struct byte_input input,
                      enum compression_set compressions, const char *encoding)
{
    splitter->scanner = csv_scanner_for(cpu_level());
    splitter->unended = false;
    csv_fields_init(&splitter->fields);
    return text_window_init(&splitter->window, input, compressions, encoding);
}

void csv_splitter_release(struct csv_splitter *splitter)
{
    text_window_release(&splitter->window);
    csv_fields_release(&splitter->fields);
}

static struct slice text_at(const struct csv_splitter *splitter, const struct csv_cursor *cursor)
{
    return text_window_text(&splitter->window, cursor->offset);
}

/* Extends the window, and says on which line it found a fault. */
static int extend(struct csv_splitter *splitter, const struct csv_cursor *cursor)
{
    int error = text_window_extend(&splitter->window);

    if (error != EBADMSG || text_window_input_failed(&splitter->window))
        return error;
    return error_at_line(cursor->lines + 1 + csv_count_line_ends(text_at(splitter, cursor)), "%s",
                         error_message());
}

/* Makes the text at the cursor longer than `size`, unless it ends first. */
static int reach_past(struct csv_splitter *splitter, const struct csv_cursor *cursor, size_t size)
{
    int error = 0;

    while (!error && !splitter->window.ended && text_at(splitter, cursor).size <= size)
        error = extend(splitter, cursor);
    return error;
}

/* Whether the line ends with a CR that is the last byte so far, so an LF may still follow. */
static bool is_undecided(struct slice text, size_t line_size)
{
    return line_size + 1 == text.size && text.data[line_size] == '\r';
}

static int refuse_size(const struct csv_splitter *splitter, const struct csv_cursor *cursor)
{
    return text_window_refuse_size(&splitter->window, text_at(splitter, cursor), cursor->lines + 1);
}

/* Skips BOMs and Ctrl-Zs. Afterwards the text at the cursor is empty only at the end of input. */
static int skip_marks(struct csv_splitter *splitter, struct csv_cursor *cursor)
{
    for (size_t skipped = 0; skipped <= RECORD_SIZE_MAX;) {
        int error = reach_past(splitter, cursor, 0);
        size_t size = csv_mark_size(text_at(splitter, cursor));

        if (error || size == 0)
            return error;
        cursor->offset += size;
        skipped += size;
    }
    return refuse_size(splitter, cursor);
}

/* Moves past `size` bytes of `text` and the line end after them. False if there is none. */
static inline bool advance(struct csv_splitter *splitter, struct csv_cursor *cursor,
                           struct slice text, size_t size)
{
    bool ended = size < text.size;

    cursor->offset += size + (ended ? csv_line_end_size(slice_after(text, size)) : 0);
    cursor->lines++;
    if (!ended)
        splitter->unended = true;
    return ended;
}

/*
 * Skips any marks, and reads until the record at the cursor and its line end are whole, or it is
 * over `limit`. At the end of the text it finds none.
 */
static int find_frame(struct csv_splitter *splitter, struct csv_cursor *cursor,
                      const struct csv_syntax *syntax, size_t limit, struct csv_frame *frame,
                      bool *found)
{
    int error = skip_marks(splitter, cursor);

    *frame = (struct csv_frame){0};
    *found = text_at(splitter, cursor).size > 0;
    while (!error && *found) {
        struct slice text = text_at(splitter, cursor);

        if (csv_frame_extend(frame, syntax, text, limit + 1, !splitter->window.ended))
            return is_undecided(text, frame->size) ? reach_past(splitter, cursor, text.size) : 0;
        if (frame->size > limit || splitter->window.ended)
            return 0;
        error = extend(splitter, cursor);
    }
    return error;
}

int csv_splitter_line(struct csv_splitter *splitter, struct csv_cursor *cursor, struct slice *line)
{
    const struct csv_syntax no_syntax = {0};
    struct csv_frame frame;
    bool found;
    int error = find_frame(splitter, cursor, &no_syntax, RECORD_SIZE_MAX, &frame, &found);

    *line = (struct slice){0};
    if (error || !found)
        return error;
    if (frame.size > RECORD_SIZE_MAX)
        return refuse_size(splitter, cursor);

    struct slice text = text_at(splitter, cursor);
    *line = (struct slice){text.data, frame.size};
    advance(splitter, cursor, text, frame.size);
    return 0;
}

/* Makes the record from the fields just split, and moves the cursor past it. */
static inline struct csv_record *take_record(struct csv_splitter *splitter,
                                             struct csv_cursor *cursor, struct slice text,
                                             const struct csv_scan *scan)
{
    struct csv_record *record = &splitter->record;

    record->fields = splitter->fields.items;
    record->field_count = splitter->fields.count;
    record->raw = (struct slice){text.data, scan->size};
    record->line = cursor->lines + 1;
    record->inner_lines = scan->inner_lines;
    record->needs_no_quotes = false;
    record->rendered_size = 0;
    record->bad_quote_field = 0;
    record->ended = advance(splitter, cursor, text, scan->size);
    cursor->lines += scan->inner_lines;
    return record;
}

static int take_frame(struct csv_splitter *splitter, struct csv_cursor *cursor,
                      const struct csv_frame *frame, const struct csv_record **record)
{
    struct slice text = text_at(splitter, cursor);
    struct slice raw = {text.data, frame->size};
    struct csv_scan scan = {.size = raw.size, .inner_lines = csv_count_line_ends(raw)};
    int error = csv_fields_split(&splitter->fields, &splitter->syntax, frame, raw);

    if (error)
        return error;
    take_record(splitter, cursor, text, &scan)->bad_quote_field = frame->bad_quote_field;
    *record = &splitter->record;
    return 0;
}

static int refuse_open_quote(const struct csv_splitter *splitter, const struct csv_cursor *cursor,
                             const struct csv_frame *frame)
{
    struct slice text = text_at(splitter, cursor);
    struct slice before = {text.data, frame->field_start};
    struct slice field = slice_after(text, frame->field_start);

    field.size = csv_line_size(field);
    return error_at_line(
        cursor->lines + 1 + csv_count_line_ends(before),
        "the quote that opens field %zu (%s) is %s; close it, or set "
        "escape = '\\' if the file writes \\\", or quote = '' if its quotes are text",
        frame->separators + 1, slice_escape(field).string,
        frame->size > RECORD_SIZE_MAX ? "not closed within the record limit of 16 MiB"
                                      : "never closed");
}

int csv_refuse_columns(uint64_t line)
{
    return error_at_line(line, "the record is over the limit of 4,096 columns; "
                               "check the delimiter and the line ends");
}

static NOINLINE int next_in_general(struct csv_splitter *splitter, struct csv_cursor *cursor,
                                    const struct csv_record **record)
{
    struct csv_frame frame;
    bool found;
    int error = find_frame(splitter, cursor, &splitter->syntax, RECORD_SIZE_MAX, &frame, &found);

    *record = NULL;
    if (error || !found)
        return error;
    if (frame.lexer.state == CSV_IN_QUOTES)
        return refuse_open_quote(splitter, cursor, &frame);
    if (frame.size > RECORD_SIZE_MAX)
        return refuse_size(splitter, cursor);
    if (frame.separators >= CSV_FIELDS_MAX)
        return csv_refuse_columns(cursor->lines + 1);
    return take_frame(splitter, cursor, &frame, record);
}

void csv_splitter_skip_empty_lines(const struct csv_splitter *splitter, struct csv_cursor *cursor)
{
    struct slice text = text_at(splitter, cursor);
    size_t size = 0;
    uint64_t lines = 0;

    for (; size + 2 < text.size && csv_is_line_end(text.data[size]) &&
           csv_is_line_end(text.data[size + 1]);
         size++)
        lines += text.data[size] != '\r' || text.data[size + 1] != '\n';
    cursor->offset += size;
    cursor->lines += lines;
}

void csv_splitter_skip_chunk(const struct csv_splitter *splitter, struct csv_cursor *cursor)
{
    struct slice text = text_at(splitter, cursor);
    struct csv_cursor passed = csv_find_chunk_end(
        &splitter->syntax, (struct slice){text.data, min(text.size, thresholds.chunk)});

    cursor->offset += passed.offset;
    cursor->lines += passed.lines;
}

/* Sets the rendering hints, for a record that follows RFC 4180 apart from its delimiter. */
static inline void describe_rendering(struct csv_record *record, const struct csv_syntax *syntax,
                                      const struct csv_scan *scan)
{
    const bool has_commas = syntax->delimiter == ',' && !syntax->rest_size;

    record->needs_no_quotes =
        !scan->protected && (has_commas || !memchr(record->raw.data, ',', scan->size));
    if (has_commas)
        record->rendered_size = scan->size - 2 * (scan->enclosed - scan->protected);
}

int csv_splitter_next(struct csv_splitter *splitter, struct csv_cursor *cursor,
                      const struct csv_record **record)
{
    struct slice text = text_at(splitter, cursor);
    struct csv_scan scan;

    if (text.size && csv_is_line_end(text.data[0])) {
        csv_splitter_skip_empty_lines(splitter, cursor);
        text = text_at(splitter, cursor);
    }
    if (csv_mark_size(text) ||
        !splitter->scanner(&splitter->fields, &splitter->syntax, text, &scan) ||
        scan.size > RECORD_SIZE_MAX || is_undecided(text, scan.size))
        return next_in_general(splitter, cursor, record);
    *record = take_record(splitter, cursor, text, &scan);
    if (!scan.has_escapes && splitter->syntax.quote == '"' && !splitter->syntax.spaced)
        describe_rendering(&splitter->record, &splitter->syntax, &scan);
    return 0;
}

int csv_splitter_try(struct csv_splitter *splitter, struct csv_cursor *cursor, size_t limit,
                     const struct csv_record **record)
{
    struct csv_frame frame;
    bool found;
    int error = find_frame(splitter, cursor, &splitter->syntax, limit, &frame, &found);

    *record = NULL;
    if (error || !found || frame.size > limit || frame.lexer.state == CSV_IN_QUOTES ||
        (splitter->syntax.spaced && frame.lexer.tight))
        return error;
    return take_frame(splitter, cursor, &frame, record);
}
