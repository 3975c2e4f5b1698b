#include "format/csv/candidate.h"

#include "base/memory.h"
#include "format/csv/names.h"
#include "format/csv/sample.h"

static bool is_noise(struct csv_search *search, struct slice text)
{
    char announced = csv_announced_delimiter(text);

    if (announced && !search->request->options->delimiter)
        search->delimiter = announced;
    if (announced || csv_is_type_line(text))
        return true;
    if (search->delimiter) {
        const struct csv_syntax syntax =
            csv_syntax_of(search->request->options, search->delimiter, false);

        return csv_is_blank(text, &syntax);
    }
    for (const char *delimiter = CSV_DELIMITERS; *delimiter; delimiter++) {
        if (csv_is_blank(text, &(struct csv_syntax){*delimiter}))
            return true;
    }
    return false;
}

static void describe_line(const struct csv_search *search, struct slice text, struct csv_line *line)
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

int csv_next_line(struct csv_search *search, struct csv_cursor *cursor, uint64_t limit,
                  struct csv_line *line)
{
    struct slice text;

    do {
        csv_splitter_skip_empty_lines(search->splitter, cursor);
        *line = (struct csv_line){.start = *cursor};
        if (cursor->offset > limit)
            return 0;

        int error = csv_splitter_line(search->splitter, cursor, &text);
        if (error || !text.data)
            return error;
    } while (is_noise(search, text));
    describe_line(search, text, line);
    return 0;
}

static int read_as(struct csv_search *search, const struct csv_line *line, struct csv_syntax syntax,
                   struct csv_candidate *candidate)
{
    const struct read_request *request = search->request;
    const struct csv_record *record;
    struct csv_cursor cursor = line->start;

    *candidate = (struct csv_candidate){.start = line->start, .syntax = syntax};
    search->splitter->syntax = syntax;
    int error =
        csv_splitter_try(search->splitter, &cursor, line->size + CSV_TRIAL_OVERRUN, &record);
    if (error || !record)
        return error;

    /* This is only a trial parse, so the fields may be trimmed in place. */
    struct slice *fields = search->splitter->fields.items;
    candidate->field_count = record->field_count;
    candidate->well_quoted = !record->bad_quote_field;
    for (size_t i = 0; i < record->field_count; i++) {
        fields[i] = csv_bare_name(request, fields[i]);
        candidate->filled_count += fields[i].size > 0;
    }
    candidate->width = csv_record_width(record, 1);
    if (request->options->header && request->score_line)
        candidate->score = request->score_line(request->score_context, fields, record->field_count);
    return 0;
}

int csv_read_with(struct csv_search *search, const struct csv_line *line, char delimiter,
                  struct csv_candidate *candidate)
{
    const struct read_options *options = search->request->options;

    if (line->may_be_spaced && delimiter != ' ') {
        int error = read_as(search, line, csv_syntax_of(options, delimiter, true), candidate);

        if (error || (candidate->field_count > 1 && candidate->filled_count > 1))
            return error;
    }
    return read_as(search, line, csv_syntax_of(options, delimiter, false), candidate);
}

static int measure_support(struct csv_search *search, const struct csv_line *line,
                           struct csv_candidate *candidate)
{
    struct csv_cursor cursor = line->start;
    size_t limit = line->size + CSV_TRIAL_OVERRUN;

    search->splitter->syntax = candidate->syntax;
    for (size_t i = 0; i <= CSV_SAMPLE_RECORDS && cursor.offset - line->start.offset <= limit;
         i++) {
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

int csv_compare_score(struct header_score a, struct header_score b)
{
    int order = compare_counts(a.every_key, b.every_key);

    return order ? order : compare_counts(a.known, b.known);
}

/* Positive if `a` is the more likely way to parse a line. */
static int compare_candidates(const struct csv_search *search, const struct csv_candidate *a,
                              const struct csv_candidate *b)
{
    size_t wanted = search->request->options->header ? SIZE_MAX : search->request->name_count;
    const int orders[] = {
        csv_compare_score(a->score, b->score),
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

int csv_read_best(struct csv_search *search, const struct csv_line *line, bool sample,
                  struct csv_candidate *best, char *rival)
{
    *rival = 0;
    for (size_t i = 0; line->delimiters[i]; i++) {
        struct csv_candidate candidate;
        int error = csv_read_with(search, line, line->delimiters[i], &candidate);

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
