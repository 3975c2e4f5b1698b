#include "format/csv/header.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/csv/names.h"

enum {
    SEARCH_LINES = 100,
    SEARCH_BYTES = RECORD_SIZE_MAX,
    SAMPLE_RECORDS = 20,
    /* How far past its first line a record may extend during a trial parse. */
    TRIAL_OVERRUN = 64 << 10,
};

struct search {
    const struct read_request *request;
    struct csv_splitter *splitter;
    char delimiter; /* 0 until an option or a sep= line gives it */
};

/* A line that is not blank. At the end of the search, `size` is 0. */
struct line {
    struct csv_cursor start;
    size_t size;
    char delimiters[sizeof CSV_DELIMITERS]; /* those worth trying */
    bool may_be_spaced;
};

/* The result of parsing a line with one syntax. It has no fields if that syntax does not fit. */
struct candidate {
    struct csv_cursor start;
    struct csv_syntax syntax;
    struct header_score score;
    size_t field_count;
    size_t filled_count;
    size_t width; /* without the empty fields at its end */
    bool well_quoted;
    size_t support; /* how many of the records after it have as many fields */
};

static bool is_noise(struct search *search, struct slice text)
{
    char announced = csv_announced_delimiter(text);

    if (announced && !search->request->options->delimiter)
        search->delimiter = announced;
    if (announced || csv_is_type_line(text))
        return true;
    if (search->delimiter)
        return csv_is_blank(text, search->delimiter);
    for (const char *delimiter = CSV_DELIMITERS; *delimiter; delimiter++) {
        if (csv_is_blank(text, *delimiter))
            return true;
    }
    return false;
}

static void describe_line(const struct search *search, struct slice text, struct line *line)
{
    /* A quote left open may hide the delimiter on a later line. */
    bool runs_on = csv_count_byte(text, search->request->options->quote) % 2;
    char *end = line->delimiters;

    line->size = text.size;
    line->may_be_spaced = search->request->options->header && memchr(text.data, ' ', text.size);
    if (search->delimiter) {
        *end = search->delimiter;
        return;
    }
    for (const char *delimiter = CSV_DELIMITERS; *delimiter; delimiter++) {
        if (*delimiter == ',' || runs_on || memchr(text.data, *delimiter, text.size))
            *end++ = *delimiter;
    }
}

/* Takes the next line that is not noise, unless the cursor passes the offset `limit` first. */
static int next_line(struct search *search, struct csv_cursor *cursor, uint64_t limit,
                     struct line *line)
{
    struct slice text;

    do {
        csv_splitter_skip_empty_lines(search->splitter, cursor);
        *line = (struct line){.start = *cursor};
        if (cursor->offset > limit)
            return 0;

        int error = csv_splitter_line(search->splitter, cursor, &text);
        if (error || !text.data)
            return error;
    } while (is_noise(search, text));
    describe_line(search, text, line);
    return 0;
}

static int read_as(struct search *search, const struct line *line, struct csv_syntax syntax,
                   struct candidate *candidate)
{
    const struct read_request *request = search->request;
    const struct csv_record *record;
    struct csv_cursor cursor = line->start;

    *candidate = (struct candidate){.start = line->start, .syntax = syntax};
    search->splitter->syntax = syntax;
    int error = csv_splitter_try(search->splitter, &cursor, line->size + TRIAL_OVERRUN, &record);
    if (error || !record)
        return error;

    /* This is only a trial parse, so the fields may be trimmed in place. */
    struct slice *fields = search->splitter->fields.items;
    candidate->field_count = record->field_count;
    candidate->well_quoted = !record->bad_quote_field;
    for (size_t i = 0; i < record->field_count; i++) {
        fields[i] = slice_trim(fields[i]);
        candidate->filled_count += fields[i].size > 0;
    }
    candidate->width = csv_record_width(record, 1);
    if (request->options->header && request->score_line)
        candidate->score = request->score_line(request->score_context, fields, record->field_count);
    return 0;
}

/* Reads a line as spaced if a space follows each of its separators. */
static int read_with(struct search *search, const struct line *line, char delimiter,
                     struct candidate *candidate)
{
    const struct read_options *options = search->request->options;

    if (line->may_be_spaced && delimiter != ' ') {
        int error = read_as(search, line, csv_syntax_of(options, delimiter, true), candidate);

        if (error || (candidate->field_count > 1 && candidate->filled_count > 1))
            return error;
    }
    return read_as(search, line, csv_syntax_of(options, delimiter, false), candidate);
}

static int measure_support(struct search *search, const struct line *line,
                           struct candidate *candidate)
{
    struct csv_cursor cursor = line->start;
    size_t limit = line->size + TRIAL_OVERRUN;

    search->splitter->syntax = candidate->syntax;
    for (size_t i = 0; i <= SAMPLE_RECORDS && cursor.offset - line->start.offset <= limit; i++) {
        const struct csv_record *record;
        int error = csv_splitter_try(search->splitter, &cursor, limit, &record);

        if (error || !record)
            return error;
        candidate->support +=
            record->field_count == candidate->field_count && !record->bad_quote_field;
    }
    return 0;
}

static int compare_counts(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_score(struct header_score a, struct header_score b)
{
    int order = compare_counts(a.every_key, b.every_key);

    return order ? order : compare_counts(a.known, b.known);
}

/* Positive if `a` is the more likely way to parse a line. */
static int compare_candidates(const struct search *search, const struct candidate *a,
                              const struct candidate *b)
{
    size_t wanted = search->request->options->header ? SIZE_MAX : search->request->name_count;
    const int orders[] = {
        compare_score(a->score, b->score),
        compare_counts(a->field_count == wanted, b->field_count == wanted),
        compare_counts(a->field_count > 1, b->field_count > 1),
        compare_counts(a->well_quoted, b->well_quoted),
        compare_counts(a->support, b->support),
        compare_counts(a->field_count, b->field_count),
    };

    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return 0;
}

/*
 * Finds the most likely way to parse a line. `*rival` is a delimiter that does equally well, or 0.
 * With `sample`, the field counts of the following records are considered too.
 */
static int read_best(struct search *search, const struct line *line, bool sample,
                     struct candidate *best, char *rival)
{
    *rival = 0;
    for (size_t i = 0; line->delimiters[i]; i++) {
        struct candidate candidate;
        int error = read_with(search, line, line->delimiters[i], &candidate);

        if (!error && sample && line->delimiters[1] && candidate.field_count > 1)
            error = measure_support(search, line, &candidate);
        if (error)
            return error;

        int order = i == 0 ? 1 : compare_candidates(search, &candidate, best);
        if (order > 0) {
            *best = candidate;
            *rival = 0;
        } else if (order == 0 && candidate.field_count > 1) {
            *rival = line->delimiters[i];
        }
    }
    return 0;
}

static bool is_header(const struct search *search, const struct candidate *candidate)
{
    return search->request->has_key ? candidate->score.every_key : candidate->score.known > 0;
}

/* Searches later lines for the header. `*best` starts as the first line and ends as the best. */
static int search_below(struct search *search, struct csv_cursor cursor, uint64_t last_line,
                        struct candidate *best)
{
    uint64_t limit = cursor.offset + SEARCH_BYTES;

    while (!is_header(search, best)) {
        struct candidate candidate = {0};
        struct line line;
        char rival;
        int error = next_line(search, &cursor, limit, &line);

        if (error || line.size == 0 || cursor.lines > last_line)
            return error;
        error = read_best(search, &line, false, &candidate, &rival);
        if (error)
            return error;
        if (compare_score(candidate.score, best->score) > 0)
            *best = candidate;
    }
    return 0;
}

static int refuse_data_above(const struct search *search, const struct line *line,
                             const struct candidate *header)
{
    return error_at_line(line->start.lines + 1,
                         "this looks like data, but the header is below it, on line "
                         "%" PRIu64 "; move the header up, or set skip_lines = %" PRIu64
                         " if what is above it is not data",
                         header->start.lines + 1,
                         header->start.lines - search->request->lines_before);
}

/* A row may have the header's empty last columns, or not. */
static bool looks_like_data(const struct candidate *candidate, const struct candidate *header)
{
    return candidate->field_count >= header->width &&
           candidate->field_count <= header->field_count &&
           2 * candidate->filled_count > header->width;
}

/* Refuses a file that has data above its header, because those rows would be silently lost. */
static int check_above(struct search *search, struct csv_cursor cursor,
                       const struct candidate *header)
{
    while (cursor.offset < header->start.offset) {
        struct candidate candidate = {0};
        struct line line;
        int error = next_line(search, &cursor, header->start.offset, &line);

        if (error || line.start.offset >= header->start.offset)
            return error;
        error = read_with(search, &line, header->syntax.delimiter, &candidate);
        if (error)
            return error;
        if (looks_like_data(&candidate, header))
            return refuse_data_above(search, &line, header);
    }
    return 0;
}

static int compare_names(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static int check_distinct(const struct dialect *dialect, uint64_t line)
{
    struct slice *sorted = memory_new(dialect->name_count * sizeof *sorted);
    int error = 0;

    if (!sorted)
        return ENOMEM;
    memcpy(sorted, dialect->names, dialect->name_count * sizeof *sorted);
    qsort(sorted, dialect->name_count, sizeof *sorted, compare_names);
    for (size_t i = 1; i < dialect->name_count && !error; i++) {
        if (slice_equal(sorted[i - 1], sorted[i]))
            error = error_at_line(line,
                                  "the header names \"%s\" twice; "
                                  "rename or remove one of the two columns",
                                  slice_escape(sorted[i]).string);
    }
    memory_free(sorted);
    return error;
}

/* Parses the chosen line as the header, and leaves the cursor after it. */
static int take_header(struct search *search, const struct candidate *candidate,
                       struct csv_cursor *cursor, struct dialect *dialect)
{
    const struct csv_record *record;

    *cursor = candidate->start;
    search->splitter->syntax = candidate->syntax;
    dialect->delimiter = candidate->syntax.delimiter;
    dialect->spaced = candidate->syntax.spaced;
    int error = csv_splitter_next(search->splitter, cursor, &record);
    if (error)
        return error;
    if (record->bad_quote_field)
        return error_at_line(record->line,
                             "field %zu of the header has text after its closing "
                             "quote; correct it, or set delimiter or quote to the file's own",
                             record->bad_quote_field);

    size_t count = csv_record_width(record, 1);
    dialect->spare_column = count < record->field_count;
    if (count > COLUMNS_MAX)
        return csv_refuse_columns(record->line);
    error = csv_names_from_header(dialect, record->fields, count);

    /* A line that lacks the key may be no header at all, and that is the fault to report. */
    if (error || (search->request->has_key && !candidate->score.every_key))
        return error;
    return check_distinct(dialect, record->line);
}

static int adopt(struct dialect *dialect, const struct dialect *model)
{
    dialect->delimiter = model->delimiter;
    dialect->spaced = model->spaced;
    dialect->spare_column = model->spare_column;
    return dialect_set_names(dialect, model->names, model->name_count);
}

/* Skips skip_lines and any blank, sep= or #TYPE lines. Leaves the cursor after the next line. */
static int find_first_line(struct search *search, struct csv_cursor *cursor, struct line *line)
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

        error = next_line(search, cursor, limit, line);
        if (line->size || cursor->offset <= limit)
            break;
        window->keep = cursor->offset;
    }
    return error;
}

static int settle_without_header(struct search *search, const struct line *first,
                                 struct dialect *dialect)
{
    struct candidate best = {0};
    char rival = 0;
    int error = first->size ? read_best(search, first, true, &best, &rival) : 0;

    if (error)
        return error;
    if (rival)
        return error_at_line(first->start.lines + 1,
                             "the delimiter could be '%s' or '%s'; set delimiter",
                             slice_escape((struct slice){&best.syntax.delimiter, 1}).string,
                             slice_escape((struct slice){&rival, 1}).string);
    dialect->delimiter = best.syntax.delimiter;
    return dialect_set_names(dialect, search->request->names, search->request->name_count);
}

static int settle(struct search *search, struct data_layout *layout, struct csv_cursor *cursor,
                  struct dialect *dialect)
{
    const struct read_request *request = search->request;
    const struct csv_cursor start = *cursor;
    uint64_t lines_covered = start.lines + request->options->skip_lines;
    struct candidate best = {0};
    struct line first = {0};
    char rival;

    int error = find_first_line(search, cursor, &first);
    if (!error && !request->options->header) {
        *cursor = first.start;
        return settle_without_header(search, &first, dialect);
    }
    if (!error && first.size)
        error = read_best(search, &first, false, &best, &rival);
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
    if (!error && best.score.known == 0 && !best.score.every_key)
        error = read_best(search, &first, true, &best, &rival);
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
    struct search search = {request, splitter, request->options->delimiter};
    const struct dialect *model = request->known ? &request->known->dialect : request->continues;
    struct csv_cursor cursor = {.lines = request->lines_before};

    *layout = (struct data_layout){0};
    int error = model ? adopt(dialect, model) : settle(&search, layout, &cursor, dialect);
    layout->offset = cursor.offset;
    layout->lines = cursor.lines;
    if (request->known)
        *layout = request->known->data;
    if (!dialect->delimiter)
        dialect->delimiter = (char)(search.delimiter ? search.delimiter : ',');
    splitter->syntax = csv_syntax_of(request->options, dialect->delimiter, dialect->spaced);
    return error;
}
