/* Reads bytes through a reader and writes down what came out, for tests and fuzz targets. */
#ifndef TESTS_CSV_TRANSCRIPT_H
#define TESTS_CSV_TRANSCRIPT_H

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "format/csv/reader.h"
#include "format/csv/writer.h"

/* What to read, and how. All zeros is a table with the default options and no key. */
struct trial {
    struct read_options options; /* but for `header` and `quote` */
    bool headerless;
    bool quoteless;
    char quote;
    const char *keys[3];
    const char *columns[4]; /* the other known columns; if headerless, all the names */
    const struct dialect *continues;
    const struct dialect *fallback;
    uint64_t lines_before;
    size_t first_read; /* the most that the first read gives, if not 0 */
    size_t later_reads;
    bool forked;     /* have a fork give the records */
    bool takes_runs; /* have it take plain runs where there are any; not with `detailed` */
    bool detailed;   /* write down every fact about each record, and the summary */
};

struct feed {
    struct slice rest;
    size_t next_read;
    size_t later_reads;
};

static inline int feed_read(void *context, void *into, size_t room, size_t *got)
{
    struct feed *feed = context;

    *got = feed->rest.size < room ? feed->rest.size : room;
    if (feed->next_read && feed->next_read < *got)
        *got = feed->next_read;
    if (*got)
        memcpy(into, feed->rest.data, *got);
    feed->rest = slice_after(feed->rest, *got);
    feed->next_read = feed->later_reads;
    return 0;
}

static inline size_t count_named(const char *const *names, const struct slice *fields, size_t count)
{
    size_t found = 0;

    for (; *names; names++) {
        size_t i = 0;

        while (i < count && !slice_equal_any_case(slice_trim(fields[i]), slice_of(*names)))
            i++;
        found += i < count;
    }
    return found;
}

static inline struct header_score trial_judge(void *context, const struct slice *fields,
                                              size_t count)
{
    const struct trial *trial = context;
    size_t keys = count_named(trial->keys, fields, count);

    return (struct header_score){keys + count_named(trial->columns, fields, count),
                                 keys > 0 && !trial->keys[keys]};
}

static inline struct read_options trial_options(const struct trial *trial)
{
    struct read_options options = trial->options;

    options.header = !trial->headerless;
    options.quote = (char)(trial->quoteless ? 0 : trial->quote ? trial->quote : '"');
    return options;
}

/* A reader, with all that it points to. */
struct trial_run {
    struct trial trial;
    struct feed feed;
    struct read_options options;
    struct slice names[4];
    struct csv_reader *reader;
};

static inline struct read_request trial_request(struct trial_run *run, const struct trial *trial,
                                                struct slice bytes)
{
    size_t name_count = 0;

    *run = (struct trial_run){
        .trial = *trial,
        .feed = {bytes, trial->first_read ? trial->first_read : trial->later_reads,
                 trial->later_reads},
        .options = trial_options(trial),
    };
    for (; trial->columns[name_count]; name_count++)
        run->names[name_count] = slice_of(trial->columns[name_count]);
    return (struct read_request){
        .input = {feed_read, &run->feed},
        .options = &run->options,
        .has_key = trial->keys[0] != NULL,
        .score_line = trial_judge,
        .score_context = &run->trial,
        .names = run->names,
        .name_count = name_count,
        .continues = trial->continues,
        .lines_before = trial->lines_before,
        .fallback = trial->fallback,
    };
}

static inline int trial_start(struct trial_run *run, const struct trial *trial, struct slice bytes)
{
    struct read_request request = trial_request(run, trial, bytes);

    return csv_reader_new(&run->reader, &request);
}

static inline void transcribe_fields(struct buffer *out, const struct slice *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_add_char(out, '<');
        buffer_add_slice(out, fields[i]);
        buffer_add_char(out, '>');
    }
}

/* Aborts if a record says something untrue about how a view would show it. */
static inline void check_showing(const struct csv_record *record)
{
    struct buffer row = {0};

    for (size_t i = 0; i < record->field_count; i++) {
        if (i > 0)
            buffer_add_char(&row, ',');
        csv_add_field(&row, record->fields[i]);
        if (record->needs_no_quotes && csv_needs_quotes(record->fields[i]))
            abort();
    }
    if (record->rendered_size && !row.failed &&
        (row.size != record->rendered_size ||
         (row.size == record->raw.size && !slice_equal(buffer_slice(&row), record->raw))))
        abort();
    buffer_release(&row);
}

static inline void transcribe_record(struct buffer *out, const struct trial_run *run,
                                     const struct csv_reader *reader,
                                     const struct csv_record *record)
{
    uint64_t offset;
    uint64_t lines;

    buffer_printf(out, " %" PRIu64 ":", record->line);
    transcribe_fields(out, record->fields, record->field_count);
    if (record->bad_quote_field)
        buffer_printf(out, "!%zu", record->bad_quote_field);
    check_showing(record);
    if (!run->trial.detailed)
        return;
    buffer_add_char(out, '[');
    buffer_add_slice(out, record->raw);
    buffer_printf(out, "]%s", record->ended ? "" : "unended");
    if (csv_reader_resume_point(reader, &offset, &lines))
        buffer_printf(out, "@%" PRIu64 "/%" PRIu64, offset, lines);
}

static inline void transcribe_run(struct buffer *out, struct csv_reader *reader)
{
    struct plain_run run;

    csv_reader_peek_run(reader, PLAIN_RUN_ROWS, &run);
    for (size_t row = 0; row < run.rows; row++) {
        buffer_printf(out, " %" PRIu64 ":", run.first_line + row);
        for (size_t field = 0; field < run.width; field++) {
            struct slice value = run_column_at(plain_run_column(&run, field), row);

            if (csv_field_size(value) != value.size)
                abort();
            transcribe_fields(out, &value, 1);
        }
    }
    csv_reader_pass_run(reader, &run);
}

static inline int transcribe_records(struct buffer *out, const struct trial_run *run,
                                     struct csv_reader *reader)
{
    const struct csv_record *record;
    int error;

    while (!(error = csv_reader_next(reader, &record)) && record) {
        transcribe_record(out, run, reader, record);
        if (run->trial.takes_runs && reader != run->reader)
            transcribe_run(out, reader);
    }
    return error;
}

static inline int transcribe_stretches(struct buffer *out, const struct trial_run *run)
{
    struct csv_reader *fork;
    bool found;
    int error = csv_reader_fork(&fork, run->reader);

    while (!error && !(error = csv_reader_hand_out(run->reader, fork, &found)) && found)
        error = transcribe_records(out, run, fork);
    if (!error)
        csv_reader_join(run->reader, fork);
    csv_reader_destroy(fork);
    return error ? error : transcribe_records(out, run, run->reader);
}

/* What a reader has found must be enough to read the same records again, with no name known. */
static inline int read_again(const struct trial *trial, struct slice bytes,
                             struct csv_reader *first)
{
    const struct reader_summary summary = csv_reader_summary(first);
    const struct known_reading known = {*csv_reader_dialect(first), summary.data,
                                        summary.other_lines};
    struct trial_run run;
    struct read_request request = trial_request(&run, trial, bytes);

    request = (struct read_request){request.input, request.options,
                                    .lines_before = request.lines_before, .known = &known};
    int error = csv_reader_new(&run.reader, &request);
    if (!error)
        error = csv_reader_skip_all(run.reader);
    if (error == EBADMSG || (!error && csv_reader_summary(run.reader).lines != summary.lines))
        abort();
    csv_reader_destroy(run.reader);
    return error;
}

/* Like "<id><v> 2:<1><a> 3:<2><b>!2": the names, then each record's line, fields and bad quote. */
static inline int transcribe(const struct trial *trial, struct slice bytes, struct buffer *out)
{
    struct trial_run run;
    int error = trial_start(&run, trial, bytes);

    out->size = 0;
    if (error)
        return error;

    const struct dialect *dialect = csv_reader_dialect(run.reader);
    transcribe_fields(out, dialect->names, dialect->name_count);
    error =
        trial->forked ? transcribe_stretches(out, &run) : transcribe_records(out, &run, run.reader);
    if (!error)
        error = read_again(trial, bytes, run.reader);
    if (!error && trial->detailed) {
        struct reader_summary summary = csv_reader_summary(run.reader);

        buffer_printf(out, " header %" PRIu64 ", lines %" PRIu64 ", skipped %" PRIu64 "%s",
                      summary.data.header_line, summary.lines, summary.data.lines_skipped,
                      summary.ended ? "" : ", unended");
    }
    csv_reader_destroy(run.reader);
    return error ? error : buffer_status(out);
}

/* The transcript, followed by any refusal. */
static inline const char *transcribe_outcome(const struct trial *trial, struct slice bytes,
                                             struct buffer *out)
{
    int error = transcribe(trial, bytes, out);

    if (error)
        buffer_printf(out, " %s: %s", error == EBADMSG ? "refused" : "failed", error_message());
    return buffer_string(out);
}

static inline bool trials_read_alike(const struct trial trials[static 2], struct slice bytes)
{
    struct buffer outs[2] = {0};

    for (size_t i = 0; i < COUNT_OF(outs); i++) {
        if (transcribe(&trials[i], bytes, &outs[i]))
            buffer_set(&outs[i], slice_of(error_message()));
    }

    bool is_alike = slice_equal(buffer_slice(&outs[0]), buffer_slice(&outs[1]));
    buffer_release(&outs[0]);
    buffer_release(&outs[1]);
    return is_alike;
}

/* Whether forks, and plain runs, give the same records or refusal as a reader by itself. */
static inline bool forks_read_alike(struct trial trial, struct slice bytes)
{
    struct trial trials[2] = {trial, trial};

    trials[1].forked = true;
    if (!trials_read_alike(trials, bytes))
        return false;
    trials[0].detailed = trials[1].detailed = false;
    trials[1].takes_runs = true;
    return trials_read_alike(trials, bytes);
}

#endif
