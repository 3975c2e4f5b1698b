#include "suggest/survey.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/advice.h"
#include "load/clean/field.h"
#include "load/read/footer.h"
#include "value/detect.h"

enum {
    TITLE_LINES_MAX = 12
};

/* The state of reading one file. */
struct pass {
    struct survey *survey;
    const char *path;
    size_t places[COLUMNS_MAX]; /* each field's column */
    struct row_count count;
    struct footer_watch footer;
};

/* Forgets what was read, but not how. */
static void start_over(struct survey *survey)
{
    for (size_t i = 0; i < survey->column_count; i++)
        memory_free((char *)survey->columns[i].name.data);
    memory_free(survey->columns);
    name_index_release(&survey->names);
    buffer_release(&survey->members);
    buffer_release(&survey->doubts);
    *survey = (struct survey){survey->paths, survey->path_count, survey->form};
}

void survey_release(struct survey *survey)
{
    start_over(survey);
    dialect_release(&survey->form.fields);
}

static int add_column(struct survey *survey, struct slice name)
{
    if (survey->column_count == COLUMNS_MAX)
        return error_set(EBADMSG, "the files have more than %d columns; a table cannot",
                         COLUMNS_MAX);
    if (memory_grow(&survey->columns, &survey->column_capacity, survey->column_count + 1,
                    sizeof *survey->columns))
        return ENOMEM;
    name.data = memory_copy(name.data, name.size);
    if (!name.data)
        return ENOMEM;
    survey->columns[survey->column_count] = (struct column_survey){name};
    return name_index_add(&survey->names, name, survey->column_count++);
}

static int place_fields(struct pass *pass, const struct dialect *header, size_t file)
{
    struct survey *survey = pass->survey;
    const size_t known = survey->column_count;
    bool is_taken[COLUMNS_MAX] = {0};
    int err = 0;

    for (size_t i = 0; i < header->name_count && !err; i++) {
        size_t place = name_index_find_exact(&survey->names, header->names[i]);
        const size_t loose = name_index_find(&survey->names, header->names[i]);

        if (place == NAME_UNKNOWN && loose < known && !is_taken[loose])
            place = loose;
        if (place == NAME_UNKNOWN) {
            place = survey->column_count;
            err = add_column(survey, header->names[i]);
        }
        if (err)
            break;
        survey->columns[place].is_repeated |= is_taken[place];
        survey->columns[place].files += !is_taken[place];
        is_taken[place] = true;
        pass->places[i] = place;
    }
    survey->has_many_formats |= file && survey->format != header->format;
    survey->delimiter =
        (char)(!file || survey->delimiter == header->delimiter ? header->delimiter : 0);
    survey->format = header->format;
    return err;
}

static int note_reject(void *context, const struct reject *reject)
{
    const struct pass *pass = context;

    if (pass->survey->faults++ == 0)
        buffer_printf(&pass->survey->doubts,
                      "-- Some rows will be rejected, the first at %s line %" PRIu64 ": %s\n",
                      slice_escape(slice_of(pass->path)).string, reject->line,
                      slice_escape(reject->message).string);
    return 0;
}

static int take_batch(struct pass *pass, const struct record_batch *batch)
{
    int err = 0;

    for (size_t row = 0; row < batch->rows && !err; row++) {
        const struct record *record = &batch->records[row];

        pass->count.rows++;
        pass->survey->rows++;
        if (record->fault) {
            const struct reject reject = {record->line, record->fault->column, record->fault->error,
                                          slice_of(record->fault->message), record->raw};

            pass->survey->short_rows += slice_ends_with(reject.message, ADVICE_FOR_SHORT_ROW);
            err = footer_watch_add(&pass->footer, &reject, note_reject, pass);
            continue;
        }
        row_count_note_whole(&pass->count, batch, row);
        for (size_t i = 0; i < batch->width; i++)
            column_survey_add(&pass->survey->columns[pass->places[i]],
                              record_batch_column(batch, i)[row], field_is_typed(batch, i, row));
    }
    return err;
}

static int finish_file(struct pass *pass, struct reader *reader, size_t file)
{
    struct survey *survey = pass->survey;
    struct reader_summary summary;

    int err = reader->methods->finish(reader, &summary);
    if (!err)
        err = footer_watch_finish(&pass->footer, &pass->count, 0, note_reject, pass);
    survey->footer = !file || survey->footer == pass->footer.size ? pass->footer.size : 0;
    if (!err && summary.footer_size)
        buffer_printf(&survey->doubts, "-- skip_footer leaves out %s\n",
                      slice_escape(summary.footer).string);
    else if (pass->footer.size && footer_starts_as_total(slice_of(pass->count.last_label)))
        buffer_printf(
            &survey->doubts,
            "-- Line %" PRIu64 " starts with \"%s\". If it is a footer, set skip_footer.\n",
            pass->count.last_whole_line, slice_escape(slice_of(pass->count.last_label)).string);
    return err;
}

static int read_file(struct survey *survey, size_t file)
{
    struct pass pass = {survey, survey->paths[file]};
    struct sample_file sample = {0};
    const struct record_batch *batch;

    int err = sample_file_open(&sample, pass.path, &survey->form);
    if (!err)
        err = place_fields(&pass, sample.file.reader->dialect, file);
    while (!err && !(err = reader_next_batch(sample.file.reader, &batch)) && batch->rows)
        err = take_batch(&pass, batch);
    if (!err)
        err = finish_file(&pass, sample.file.reader, file);
    if (sample.file.archived.name[0])
        buffer_add(&survey->members, sample.file.archived.name,
                   strlen(sample.file.archived.name) + 1);
    footer_watch_release(&pass.footer);
    sample_file_close(&sample);
    return err && err != ERESTART ? error_in_file(err, slice_escape(slice_of(pass.path)).string)
                                  : err;
}

static int read_files(struct survey *survey)
{
    for (;; survey->form.finds_all_names = true) {
        int err = 0;

        start_over(survey);
        for (size_t i = 0; i < survey->path_count && !err; i++)
            err = read_file(survey, i);
        if (err != ERESTART || survey->form.finds_all_names)
            return err;
    }
}

/* A year may well be a name, but a date, a fraction or a number in the first field is a value. */
static bool seems_a_row(const struct dialect *header)
{
    bool has_value = detect_shape(header->names[0]) == SHAPE_NUMBER;

    for (size_t i = 0; i < header->name_count; i++) {
        const enum value_shape shape = detect_shape(header->names[i]);

        has_value |= shape == SHAPE_DATE || (shape == SHAPE_NUMBER && header->names[i].size != 4);
    }
    return has_value && header->format != FORMAT_JSONL;
}

static int name_fields(struct sample_form *form, size_t count)
{
    char(*texts)[sizeof "column_4096"] = memory_new(count * sizeof *texts);
    struct slice *names = memory_new(count * sizeof *names);
    int err = texts && names ? 0 : ENOMEM;

    for (size_t i = 0; i < count && !err; i++) {
        snprintf(texts[i], sizeof texts[i], "column_%u", (unsigned)(i % COLUMNS_MAX) + 1);
        names[i] = slice_of(texts[i]);
    }
    if (!err)
        err = dialect_set_names(&form->fields, names, count);
    memory_free(texts);
    memory_free(names);
    return err;
}

/* The first file shows whether there is a header. */
static int read_with_or_without_header(struct survey *survey)
{
    struct sample_form *form = &survey->form;
    struct sample_file sample = {0};

    dialect_release(&form->fields);
    form->options.header = form->options.insists_on_header = true;
    int err = sample_file_open(&sample, survey->paths[0], form);
    const bool is_headless = !err && seems_a_row(sample.file.reader->dialect);
    err = is_headless ? name_fields(form, sample.file.reader->dialect->name_count) : 0;
    sample_file_close(&sample);
    form->options.header = form->options.insists_on_header = !is_headless;
    return err ? err : read_files(survey);
}

static bool has_many_long_rows(const struct survey *survey)
{
    return 2 * (survey->faults - survey->short_rows) >= max(survey->rows, 1);
}

/* Whether the files look as if they were split at the wrong places. */
static bool is_misshapen(const struct survey *survey)
{
    bool has_gap = false;

    for (size_t i = 0; i < survey->column_count; i++)
        has_gap |=
            !survey->columns[i].values && slice_starts_with(survey->columns[i].name, "column_");
    return has_gap || survey->column_count == 1 || has_many_long_rows(survey);
}

typedef bool judge_fn(const struct survey *trial, const struct survey *best);

static bool rejects_fewer(const struct survey *trial, const struct survey *best)
{
    return trial->faults < best->faults;
}

/* Short rows may yet be a footer, or be padded. */
static bool is_sound(const struct survey *trial, const struct survey *best)
{
    (void)best;
    return trial->faults == trial->short_rows;
}

static bool is_well_shaped(const struct survey *trial, const struct survey *best)
{
    return is_sound(trial, best) && trial->rows && !is_misshapen(trial);
}

/* Reads the files under other options, and keeps those if `is_better`. */
static bool try_options(struct survey *survey, struct read_options options, judge_fn *is_better)
{
    struct survey trial = {survey->paths,
                           survey->path_count,
                           {options, .finds_all_names = survey->form.finds_all_names}};
    const bool is_kept = read_with_or_without_header(&trial) == 0 && is_better(&trial, survey);

    if (is_kept) {
        const struct survey worse = *survey;

        *survey = trial;
        trial = worse;
    }
    survey_release(&trial);
    return is_kept;
}

/* For files that cannot be read by the defaults, or that have rows with bad quotes. */
static bool try_other_text(struct survey *survey, bool has_failed)
{
    static const char *const encodings[] = {"", "windows-1252", "UTF-16"};
    static const struct read_options quotings[] = {
        {.quote = '"'}, {.quote = '"', .escape = '\\'}, {0}};
    bool is_kept = false;

    for (size_t i = 1; i < (has_failed ? COUNT_OF(encodings) : 1) * COUNT_OF(quotings) && !is_kept;
         i++) {
        struct read_options options = quotings[i % COUNT_OF(quotings)];

        snprintf(options.encoding, sizeof options.encoding, "%s",
                 encodings[i / COUNT_OF(quotings)]);
        is_kept = try_options(survey, options, is_sound);
    }
    return is_kept;
}

static void try_other_shapes(struct survey *survey)
{
    static const char *const delimiters[] = {"||", "~", "^", "\x01", "¦", "|~|"};

    for (size_t i = 0;
         i < COUNT_OF(delimiters) && survey->format == FORMAT_CSV && is_misshapen(survey); i++) {
        struct read_options options = survey->form.options;

        options.delimiter = delimiters[i][0];
        snprintf(options.delimiter_rest, sizeof options.delimiter_rest, "%s", delimiters[i] + 1);
        try_options(survey, options, is_well_shaped);
    }
    for (uint64_t lines = 1; lines <= TITLE_LINES_MAX && has_many_long_rows(survey); lines++) {
        struct read_options options = survey->form.options;

        options.skip_lines = lines;
        try_options(survey, options, is_well_shaped);
    }
}

int survey_run(struct survey *survey)
{
    struct error first;

    survey->form.options = (struct read_options){.quote = '"'};
    int err = read_with_or_without_header(survey);
    error_save(&first, err);
    if (err && (err != EBADMSG || !try_other_text(survey, true)))
        return error_restore(&first);
    try_other_shapes(survey);
    if (survey->faults > survey->short_rows)
        try_other_text(survey, false);

    struct read_options options = survey->form.options;
    options.skip_footer = survey->footer;
    if (survey->faults && survey->footer)
        try_options(survey, options, rejects_fewer);
    options = survey->form.options;
    options.pads_short_rows = true;
    if (survey->faults)
        try_options(survey, options, rejects_fewer);
    return buffer_status(&survey->doubts) ? ENOMEM : buffer_status(&survey->members);
}
