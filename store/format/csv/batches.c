#include "format/csv/batches.h"

#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/advice.h"
#include "format/csv/reader.h"
#include "format/csv/stray_quotes.h"
#include "format/csv/writer.h"
#include "format/window.h"

enum {
    TEXT_SIZE = 32 << 10,
    /* After a shorter run than this, the next records are unlikely to be plain either. */
    RUN_WORTH_FINDING = 8,
    BACKOFF_MAX = 1024,
};

struct csv_batches {
    struct reader reader;
    struct csv_reader *csv;
    const struct dialect *header;
    const struct read_request *request;
    struct csv_syntax syntax;
    csv_annotate_fn *annotate;
    bool is_fork;
    bool header_is_guessed;

    size_t backoff;      /* how many records to take singly before looking for a run again */
    size_t next_backoff; /* doubles with each short run */
    struct plain_run run;

    struct record_batch batch;
    struct record_fault faults[RECORD_BATCH_ROWS];
    struct buffer footer;
    struct buffer with_nuls; /* the fields of a record that has them, spelled out */

    /*
     * Reading on spoils what was read before, so all but a batch's last records are copied here. A
     * fork's text stays put, so only its unescaped fields are.
     */
    size_t text_size;
    char text[TEXT_SIZE + TEXT_WINDOW_PADDING];
};

static const char *keep_text(struct csv_batches *self, struct slice text)
{
    char *copy = self->text + self->text_size;

    self->text_size += text.size;
    *slice_put(copy, text) = '\0';
    return copy;
}

/* Adds the plain records that come next, if any. Returns whether the batch can take more. */
static bool add_run(struct csv_batches *self)
{
    struct record_batch *batch = &self->batch;
    struct plain_run *run = &self->run;
    const size_t first = batch->rows;

    csv_reader_peek_run(self->csv, batch->capacity - first, run);
    csv_reader_pass_run(self->csv, run);
    batch->rows += run->rows;

    const size_t rows = run->rows;
    const struct slice text = {run->text, plain_run_offset(run, rows)};
    const bool has_room = batch->rows < batch->capacity &&
                          text.size < TEXT_SIZE / 2 - min(self->text_size, TEXT_SIZE / 2);
    if (has_room && !self->is_fork)
        run->text = keep_text(self, text);
    self->next_backoff =
        rows >= RUN_WORTH_FINDING || !has_room ? 0 : min(2 * self->next_backoff + 1, BACKOFF_MAX);
    self->backoff = self->next_backoff;
    if (!rows)
        return true;

    for (size_t field = 0; field < batch->width; field++) {
        const struct run_column from = plain_run_column(run, field);
        struct slice *to = record_batch_column(batch, field) + first;

        for (size_t row = 0; row < rows; row++)
            to[row] = run_column_at(from, row);
    }

    const struct run_column lines = plain_run_columns(run, 0, batch->width);
    const bool is_rendered = self->header->delimiter == ',';
    for (size_t row = 0; row < rows; row++) {
        struct slice raw = run_column_at(lines, row);

        batch->records[first + row] = (struct record){raw,
                                                      run->first_line + row,
                                                      NULL,
                                                      is_rendered ? raw.data : NULL,
                                                      (uint32_t)raw.size,
                                                      .needs_no_quotes = true,
                                                      .ended = true};
    }
    return has_room;
}

/* Whether the line that was taken for the header names nothing that the table knows. */
static bool header_is_guessed(const struct csv_batches *self)
{
    const struct read_request *request = self->request;

    return request->options->header && request->score_line &&
           !request
                ->score_line(request->score_context, self->header->names, self->header->name_count)
                .known;
}

/* A load changes this for the last rows of a file, which may be a footer. */
static const char *width_remedy(const struct csv_batches *self, const struct csv_record *record)
{
    if (record->field_count < self->header->name_count)
        return ADVICE_FOR_SHORT_ROW;
    if (self->annotate)
        return "give every column that has values a name";
    if (self->header->spare_column)
        return "name every column that has values, and quote any value that holds the delimiter";
    if (self->header->name_count == 1 || self->header_is_guessed)
        return "if that is a title, set skip_lines; else quote any value that holds the delimiter";
    return "quote any value that holds the delimiter";
}

static NOINLINE const struct record_fault *find_fault(struct csv_batches *self,
                                                      const struct csv_record *record)
{
    const struct dialect *header = self->header;
    struct record_fault *fault = &self->faults[self->batch.rows];
    const size_t wanted = header->name_count;
    const size_t count = record->field_count;

    if (record->bad_quote_field) {
        *fault = (struct record_fault){"bad_quote",
                                       .message = "text follows the closing quote; double each "
                                                  "quote inside a quoted field, or set escape"};
        if (record->bad_quote_field <= wanted)
            fault->column = header->names[record->bad_quote_field - 1];
    } else if (csv_record_fits(record, header) ||
               (count < wanted && self->request->options->pads_short_rows)) {
        return NULL;
    } else {
        *fault = (struct record_fault){"field_count",
                                       count < wanted ? header->names[count] : (struct slice){0}};
        snprintf(fault->message, sizeof fault->message,
                 "the row has %zu field%s and the header %zu; %s", count, count == 1 ? "" : "s",
                 wanted, width_remedy(self, record));
    }
    self->batch.has_faults = true;
    return fault;
}

static size_t rendered_size(const struct csv_record *record, size_t width)
{
    size_t size = width - 1;

    if (record->rendered_size && record->field_count == width)
        return record->rendered_size;
    for (size_t i = 0; i < min(width, record->field_count); i++)
        size +=
            record->needs_no_quotes ? record->fields[i].size : csv_field_size(record->fields[i]);
    return size;
}

/* Adds a record of any shape. Returns whether the batch can take more. */
static ALWAYS_INLINE bool add_record(struct csv_batches *self, const struct csv_record *from)
{
    struct record_batch *batch = &self->batch;
    const size_t given = min(batch->width, from->field_count);
    const uintptr_t raw = (uintptr_t)from->raw.data;
    /* Fields that had to be unescaped are copied as well, and are together no longer than `raw`. */
    const bool has_room =
        batch->rows + 1 < batch->capacity && 2 * from->raw.size < TEXT_SIZE - self->text_size;
    const char *text = has_room && !self->is_fork ? keep_text(self, from->raw) : from->raw.data;

    batch->records[batch->rows] = (struct record){
        .raw = {text, from->raw.size},
        .line = from->line,
        .fault = from->field_count != batch->width || from->bad_quote_field ? find_fault(self, from)
                                                                            : NULL,
        .rendered = from->rendered_size == from->raw.size && given == batch->width ? text : NULL,
        .rendered_size = (uint32_t)rendered_size(from, batch->width),
        .needs_no_quotes = from->needs_no_quotes,
        .ended = from->ended,
        .hides_rows = from->inner_lines && csv_record_hides_rows(from, self->header, &self->syntax),
    };
    for (size_t i = 0; i < batch->width; i++) {
        struct slice field = i < given ? from->fields[i] : (struct slice){0};
        size_t offset = (uintptr_t)field.data - raw;

        if (has_room && field.data)
            field.data = offset <= from->raw.size ? text + offset : keep_text(self, field);
        record_batch_column(batch, i)[batch->rows] = field;
    }
    batch->rows++;
    return has_room;
}

/* Adds a record that has a NUL, as the last of its batch. */
static NOINLINE int add_with_nuls(struct csv_batches *self, const struct csv_record *from)
{
    struct record_batch *batch = &self->batch;
    const size_t given = min(batch->width, from->field_count);
    const size_t row = batch->rows++;
    struct buffer *text = &self->with_nuls;
    struct record_fault *fault = &self->faults[row];
    size_t size = batch->width - 1;

    *fault = (struct record_fault){
        "bad_value", .message = "the row has a NUL byte, which text does not; remove it"};
    text->size = 0;
    if (!buffer_reserve(text, sizeof "\\x00" * from->raw.size + TEXT_WINDOW_PADDING))
        return ENOMEM;
    for (size_t i = 0; i < batch->width; i++) {
        const struct slice field = i < given ? from->fields[i] : (struct slice){0};
        const size_t before = text->size;

        if (text_has_nul(field) && !fault->column.size)
            fault->column = self->header->names[i];
        text_add_showing_nuls(text, field);
        record_batch_column(batch, i)[row] =
            (struct slice){text->data + before, text->size - before};
        size += csv_field_size(record_batch_column(batch, i)[row]);
    }
    batch->records[row] = (struct record){from->raw, from->line, fault,
                                          .rendered_size = (uint32_t)size, .ended = from->ended};
    batch->has_faults = true;
    return 0;
}

static int fill_batch(struct csv_batches *self)
{
    const struct csv_record *record;

    for (;;) {
        if (self->backoff)
            self->backoff--;
        else if (!add_run(self))
            return 0;

        int error = csv_reader_next(self->csv, &record);
        if (error || !record)
            return error;
        if (csv_reader_has_nul(self->csv, record->raw))
            return add_with_nuls(self, record);
        if (!add_record(self, record))
            return 0;
    }
}

static int next_batch(struct reader *reader, const struct record_batch **batch)
{
    struct csv_batches *self = (struct csv_batches *)reader;

    *batch = &self->batch;
    self->batch.rows = self->text_size = 0;
    self->batch.has_faults = false;

    int error = fill_batch(self);
    if (!error && self->annotate)
        self->annotate(&self->batch, self->faults, self->header);
    return error;
}

static int finish(struct reader *reader, struct reader_summary *summary)
{
    struct csv_batches *self = (struct csv_batches *)reader;

    *summary = csv_reader_summary(self->csv);
    for (uint64_t i = 0; i < summary->footer_size; i++) {
        const struct csv_record *record;
        int error = csv_reader_next_footer(self->csv, &record);

        if (error || !record)
            return error;
        if (!record->ended)
            summary->unended_line = record->raw;
        summary->footer_rows += csv_record_fits(record, self->header);
        reader_quote_footer(&self->footer, record->raw, i, summary->footer_size);
    }
    summary->footer = buffer_slice(&self->footer);
    return buffer_status(&self->footer);
}

static void destroy(struct reader *reader)
{
    struct csv_batches *self = (struct csv_batches *)reader;

    csv_reader_destroy(self->csv);
    buffer_release(&self->footer);
    buffer_release(&self->with_nuls);
    record_batch_release(&self->batch);
    memory_free(self);
}

static struct csv_reader *csv_of(const struct reader *reader)
{
    return ((const struct csv_batches *)reader)->csv;
}

static bool tell(const struct reader *reader, struct data_layout *place)
{
    const struct read_options *options = ((const struct csv_batches *)reader)->request->options;

    *place = csv_reader_summary(csv_of(reader)).data;
    return csv_reader_resume_point(csv_of(reader), &place->offset, &place->lines) &&
           !options->trailer && !options->skip_footer && dialect_can_continue(reader->dialect);
}

/* Takes ownership of `csv`, even on failure. */
static int wrap(struct reader **reader, struct csv_reader *csv, const struct reader *base,
                const struct read_request *request, csv_annotate_fn *annotate)
{
    struct csv_batches *self = memory_zeroed(1, sizeof *self);

    if (!self) {
        csv_reader_destroy(csv);
        return ENOMEM;
    }
    self->reader = *base;
    self->csv = csv;
    self->header = base->dialect;
    self->request = request;
    self->syntax = csv_syntax_of_dialect(request->options, self->header);
    self->annotate = annotate;
    self->header_is_guessed = header_is_guessed(self);
    if (annotate)
        self->batch.typed = memory_zeroed(self->header->name_count, sizeof *self->batch.typed);
    if (record_batch_init(&self->batch, self->header->name_count) ||
        (annotate && !self->batch.typed)) {
        destroy(&self->reader);
        return ENOMEM;
    }
    *reader = &self->reader;
    return 0;
}

static int fork_reader(const struct reader *reader, struct reader **fork)
{
    const struct csv_batches *parent = (const struct csv_batches *)reader;
    struct csv_reader *csv = NULL;

    int error = csv_reader_fork(&csv, parent->csv);
    if (!error)
        error = wrap(fork, csv, reader, parent->request, parent->annotate);
    if (!error)
        ((struct csv_batches *)*fork)->is_fork = true;
    return error;
}

static int hand_out(struct reader *parent, struct reader *fork, bool *found)
{
    return csv_reader_hand_out(csv_of(parent), csv_of(fork), found);
}

static void rewind_fork(struct reader *fork)
{
    csv_reader_rewind(csv_of(fork));
}

static void join(struct reader *parent, const struct reader *fork)
{
    csv_reader_join(csv_of(parent), csv_of(fork));
}

int csv_batches_open(struct reader **reader, const struct read_request *request,
                     csv_annotate_fn *annotate)
{
    static const struct reader_methods methods = {next_batch,  finish,   destroy,     tell,
                                                  fork_reader, hand_out, rewind_fork, join};
    struct csv_reader *csv;

    int error = csv_reader_new(&csv, request);
    if (error)
        return error;

    const struct reader base = {&methods, csv_reader_dialect(csv),
                                !csv_reader_summary(csv).data.header_line};
    return wrap(reader, csv, &base, request, annotate);
}
