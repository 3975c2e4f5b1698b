#include "format/csv/header.h"

#include <errno.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/advice.h"
#include "format/csv/candidate.h"
#include "format/csv/names.h"
#include "format/csv/sample.h"

enum {
    SEARCH_LINES = 100,
    SEARCH_BYTES = RECORD_SIZE_MAX,
    TABLE_WIDTH_MIN = 3,
};

static bool is_header(const struct csv_search *search, const struct csv_candidate *candidate)
{
    return search->request->has_key ? candidate->score.every_key : candidate->score.known > 0;
}

/* Searches later lines for the header. `*best` starts as the first line and ends as the best. */
static int search_below(struct csv_search *search, struct csv_cursor cursor, uint64_t last_line,
                        struct csv_candidate *best)
{
    uint64_t limit = cursor.offset + SEARCH_BYTES;

    while (!is_header(search, best)) {
        struct csv_candidate candidate = {0};
        struct csv_line line;
        char rival;
        int error = csv_next_line(search, &cursor, limit, &line);

        if (error || line.size == 0 || cursor.lines > last_line)
            return error;
        error = csv_read_best(search, &line, false, &candidate, &rival);
        if (error)
            return error;
        if (csv_compare_score(candidate.score, best->score) > 0)
            *best = candidate;
    }
    return 0;
}

static int refuse_data_above(const struct csv_search *search, const struct csv_line *line,
                             const struct csv_candidate *header)
{
    return error_at_line(line->start.lines + 1,
                         "this looks like data, but the header is below it, on line "
                         "%" PRIu64 "; move the header up, or set skip_lines = %" PRIu64
                         " if what is above it is not data",
                         header->start.lines + 1,
                         header->start.lines - search->request->lines_before);
}

/* A row may have the header's empty last columns, or not. */
static bool looks_like_data(const struct csv_search *search, const struct csv_candidate *candidate,
                            const struct csv_candidate *header)
{
    const bool is_ragged = search->request->options->format == FORMAT_XLSX;

    return (candidate->field_count >= header->width || is_ragged) &&
           candidate->field_count <= header->field_count &&
           2 * candidate->filled_count > header->width;
}

/* Refuses a file that has data above its header, because those rows would be silently lost. */
static int check_above(struct csv_search *search, struct csv_cursor cursor,
                       const struct csv_candidate *header)
{
    while (cursor.offset < header->start.offset) {
        struct csv_candidate candidate = {0};
        struct csv_line line;
        int error = csv_next_line(search, &cursor, header->start.offset, &line);

        if (error || line.start.offset >= header->start.offset)
            return error;
        error = csv_read_with(search, &line, header->syntax.delimiter, &candidate);
        if (error)
            return error;
        if (looks_like_data(search, &candidate, header))
            return refuse_data_above(search, &line, header);
    }
    return 0;
}

static void set_delimiter(struct dialect *dialect, const struct csv_syntax *syntax)
{
    dialect->delimiter = syntax->delimiter;
    memcpy(dialect->delimiter_rest, syntax->delimiter_rest, DELIMITER_SIZE_MAX);
    dialect->spaced = syntax->spaced;
}

static int sample_under(struct csv_search *search, const struct csv_candidate *header,
                        struct csv_sample *sample)
{
    search->splitter->syntax = header->syntax;
    return csv_sample_rows(sample, search->splitter, search->request->options, header->start, true,
                           header->field_count);
}

/*
 * Where no name is known: lines with only their first field filled are titles, if rows of three or
 * more follow. `*best` starts as the first line, and is moved to the first of those rows.
 */
static int pass_titles(struct csv_search *search, uint64_t last_line, struct csv_candidate *best)
{
    const uint64_t limit = best->start.offset + SEARCH_BYTES;
    struct csv_cursor cursor = best->start;
    struct csv_candidate candidate = {0};
    struct csv_sample sample = {0};
    struct csv_line line;
    char rival;

    for (bool is_table = false; !is_table;) {
        int error = csv_next_line(search, &cursor, limit, &line);

        if (error || line.size == 0 || cursor.lines > last_line)
            return error;
        error = csv_read_best(search, &line, true, &candidate, &rival);
        if (!error && candidate.filled_count >= TABLE_WIDTH_MIN)
            error = sample_under(search, &candidate, &sample);
        if (error)
            return error;
        is_table = candidate.filled_count >= TABLE_WIDTH_MIN && 2 * sample.split > sample.rows;
    }

    /* Whether a title such as "Payments, March" has one field depends on the rows' delimiter. */
    for (cursor = best->start; cursor.offset < candidate.start.offset;) {
        struct csv_candidate title = {0};
        int error = csv_next_line(search, &cursor, candidate.start.offset, &line);

        if (!error && line.start.offset >= candidate.start.offset)
            break;
        if (!error)
            error = csv_read_with(search, &line, candidate.syntax.delimiter, &title);
        if (error || title.width != 1)
            return error;
    }
    *best = candidate;
    return 0;
}

/* Whether the header, going by the rows under it, is no header at all, or lacks a last separator.
 */
static int judge_by_rows(struct csv_search *search, const struct csv_candidate *header,
                         struct dialect *dialect)
{
    const struct read_request *request = search->request;
    struct csv_sample sample = {0};

    int error = request->uses_first_rules || request->has_made_up_header
                    ? 0
                    : sample_under(search, header, &sample);
    if (!error && !header->score.known && !request->options->insists_on_header &&
        csv_sample_line_is_data(&sample))
        return error_at_line(header->start.lines + 1,
                             "this looks like a row, and not like a header; set header = false and "
                             "list the columns in CREATE TABLE, or set header = true if these are "
                             "names");
    dialect->spare_column |= csv_sample_has_spare_column(&sample);
    return error;
}

/* Parses the chosen line as the header, and leaves the cursor after it. */
static int take_header(struct csv_search *search, const struct csv_candidate *candidate,
                       struct csv_cursor *cursor, struct dialect *dialect)
{
    const struct csv_record *record;

    *cursor = candidate->start;
    search->splitter->syntax = candidate->syntax;
    set_delimiter(dialect, &candidate->syntax);
    int error = csv_splitter_next(search->splitter, cursor, &record);
    if (error)
        return error;
    if (text_has_nul(record->raw))
        return error_at_line(record->line, "the header has a NUL byte, which text does not; "
                                           "remove it, or " ADVICE_FOR_BINARY);
    if (record->bad_quote_field && strchr("{[", record->raw.data[0]))
        return error_at_line(record->line,
                             "this seems to be JSON, and not a header; set format = 'jsonl'");
    if (record->bad_quote_field)
        return error_at_line(record->line,
                             "field %zu of the header has text after its closing "
                             "quote; correct it, or set delimiter or quote to the file's own",
                             record->bad_quote_field);

    size_t count = csv_record_width(record, 1);
    dialect->spare_column = count < record->field_count;
    if (count > COLUMNS_MAX)
        return csv_refuse_columns(record->line);
    error = csv_names_from_header(search->request, dialect, record->fields, count);
    if (!error)
        error = judge_by_rows(search, candidate, dialect);

    /* A line that lacks the key may be no header at all, and that is the fault to report. */
    if (error || (search->request->has_key && !candidate->score.every_key))
        return error;
    return csv_names_check_distinct(search->request, dialect, candidate->start.lines + 1);
}

static int adopt(struct dialect *dialect, const struct dialect *model)
{
    dialect->delimiter = model->delimiter;
    memcpy(dialect->delimiter_rest, model->delimiter_rest, DELIMITER_SIZE_MAX);
    dialect->spaced = model->spaced;
    dialect->spare_column = model->spare_column;
    return dialect_set_names(dialect, model->names, model->name_count);
}

/* Skips skip_lines and any blank, sep= or #TYPE lines. Leaves the cursor after the next line. */
static int find_first_line(struct csv_search *search, struct csv_cursor *cursor,
                           struct csv_line *line)
{
    const struct read_request *request = search->request;
    struct text_window *window = &search->splitter->window;
    struct slice text = {"", 0};
    int error = 0;

    for (uint64_t i = 0; i < request->options->skip_lines && text.data && !error; i++) {
        error = csv_splitter_line(search->splitter, cursor, &text);
        /* A fallback header rereads from the start, so keep that text while it is small. */
        if (!request->fallback || cursor->offset > SEARCH_BYTES)
            window->keep = cursor->offset;
    }
    while (!error) {
        uint64_t limit = cursor->offset + SEARCH_BYTES;

        error = csv_next_line(search, cursor, limit, line);
        if (line->size || cursor->offset <= limit)
            break;
        window->keep = cursor->offset;
    }
    return error;
}

static int settle_without_header(struct csv_search *search, const struct csv_line *first,
                                 struct dialect *dialect)
{
    struct csv_candidate best = {0};
    char rival = 0;
    int error = first->size ? csv_read_best(search, first, true, &best, &rival) : 0;

    if (error)
        return error;
    if (rival)
        return error_at_line(first->start.lines + 1,
                             "the delimiter could be '%s' or '%s'; set delimiter",
                             slice_escape((struct slice){&best.syntax.delimiter, 1}).string,
                             slice_escape((struct slice){&rival, 1}).string);
    set_delimiter(dialect, &best.syntax);
    return dialect_set_names(dialect, search->request->names, search->request->name_count);
}

static int settle(struct csv_search *search, struct data_layout *layout, struct csv_cursor *cursor,
                  struct dialect *dialect)
{
    const struct read_request *request = search->request;
    const struct csv_cursor start = *cursor;
    uint64_t lines_covered = start.lines + request->options->skip_lines;
    struct csv_candidate best = {0};
    struct csv_line first = {0};
    char rival;

    int error = find_first_line(search, cursor, &first);
    if (!error && !request->options->header) {
        *cursor = first.start;
        return settle_without_header(search, &first, dialect);
    }
    if (!error && first.size)
        error = csv_read_best(search, &first, false, &best, &rival);
    if (error)
        return error;

    bool has_lines = first.size || (request->options->skip_lines && cursor->lines > start.lines);
    if (request->fallback && has_lines && best.score.known == 0) {
        *cursor = search->splitter->window.keep == start.offset ? start : first.start;
        return adopt(dialect, request->fallback);
    }
    if (first.size == 0)
        return 0;

    error = search_below(search, *cursor, lines_covered + SEARCH_LINES, &best);
    if (!error && best.score.known == 0 && !best.score.every_key) {
        error = csv_read_best(search, &first, true, &best, &rival);
        if (!error && !request->uses_first_rules)
            error = pass_titles(search, lines_covered + SEARCH_LINES, &best);
    }
    if (!error && is_header(search, &best))
        error = check_above(search, first.start, &best);
    if (error)
        return error;
    layout->header_line = best.start.lines + 1;
    if (best.start.offset != first.start.offset)
        layout->lines_skipped = best.start.lines - lines_covered;
    return take_header(search, &best, cursor, dialect);
}

int csv_header_find(struct data_layout *layout, const struct read_request *request,
                    struct csv_splitter *splitter, struct dialect *dialect)
{
    struct csv_search search = {request, splitter, request->options->delimiter};
    const struct dialect *model = request->known ? &request->known->dialect : request->continues;
    struct csv_cursor cursor = {.lines = request->lines_before};

    *layout = (struct data_layout){0};
    int error = model ? adopt(dialect, model) : settle(&search, layout, &cursor, dialect);
    layout->offset = cursor.offset;
    layout->lines = cursor.lines;
    if (request->known)
        *layout = request->known->data;
    if (!dialect->delimiter) {
        splitter->syntax = csv_syntax_of(request->options,
                                         (char)(search.delimiter ? search.delimiter : ','), false);
        set_delimiter(dialect, &splitter->syntax);
    }
    splitter->syntax = csv_syntax_of_dialect(request->options, dialect);
    if (error || layout->header_line || request->known || request->uses_first_rules ||
        request->has_records_before || (request->options->header && !request->continues))
        return error;

    /* These are the file's first rows, with no header just above them. */
    struct csv_sample sample;
    error =
        csv_sample_rows(&sample, splitter, request->options, cursor, false, dialect->name_count);
    dialect->spare_column |= csv_sample_has_spare_column(&sample);
    return error;
}
