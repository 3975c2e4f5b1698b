#include "format/csv/batches.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/csv/stray_quotes.h"
#include "format/csv/writer.h"
#include "format/window.h"

enum {
    TEXT_SIZE = 32 << 10,
    /* After a shorter run than this, the next records are unlikely to be plain either. */
    RUN_WORTH_FINDING = 8,
    BACKOFF_MAX = 1024,
    FOOTER_RECORDS_QUOTED = 3,
};

struct csv_batches {
    struct reader reader;
    struct csv_reader *csv;
    const struct dialect *header;
    bool is_fork; /* it owns `csv` */
    bool pads_short_rows;

    size_t backoff;      /* how many records to take singly before looking for a run again */
    size_t next_backoff; /* doubles with each short run */
    struct plain_run run;

    struct record_batch batch;
    struct record_fault faults[RECORD_BATCH_ROWS];
    struct buffer footer;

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

        batch->records[first + row] =
            (struct record){raw,         run->first_line + row,   NULL,         (uint32_t)raw.size,
                            is_rendered, .needs_no_quotes = true, .ended = true};
    }
    return has_room;
}

static const char *width_remedy(const struct csv_record *record, const struct dialect *header)
{
    if (record->field_count < header->name_count)
        return "short_rows = 'pad' accepts short rows";
    if (header->spare_column)
        return "name every column that has values, and quote any value that holds the delimiter";
    if (header->name_count == 1)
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
    } else if (csv_record_fits(record, header) || (count < wanted && self->pads_short_rows)) {
        return NULL;
    } else {
        *fault = (struct record_fault){"field_count",
                                       count < wanted ? header->names[count] : (struct slice){0}};
        snprintf(fault->message, sizeof fault->message,
                 "the row has %zu field%s and the header %zu; %s", count, count == 1 ? "" : "s",
                 wanted, width_remedy(record, header));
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
static bool add_record(struct csv_batches *self, const struct csv_record *from)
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
        .rendered_size = (uint32_t)rendered_size(from, batch->width),
        .is_rendered = from->rendered_size == from->raw.size && given == batch->width,
        .needs_no_quotes = from->needs_no_quotes,
        .ended = from->ended,
        .hides_rows = from->inner_lines && csv_record_hides_rows(from, self->header),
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

static int next_batch(struct reader *reader, const struct record_batch **batch)
{
    struct csv_batches *self = (struct csv_batches *)reader;
    const struct csv_record *record;

    *batch = &self->batch;
    self->batch.rows = self->text_size = 0;
    self->batch.has_faults = false;
    for (;;) {
        if (self->backoff)
            self->backoff--;
        else if (!add_run(self))
            return 0;

        int error = csv_reader_next(self->csv, &record);
        if (error || !record || !add_record(self, record))
            return error;
    }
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
        if (i < FOOTER_RECORDS_QUOTED)
            buffer_printf(&self->footer, "%s\"%s\"", i ? ", " : "",
                          slice_escape(record->raw).string);
    }
    if (summary->footer_size > FOOTER_RECORDS_QUOTED)
        buffer_printf(&self->footer, " and %" PRIu64 " more",
                      summary->footer_size - FOOTER_RECORDS_QUOTED);
    summary->footer = buffer_slice(&self->footer);
    return buffer_status(&self->footer);
}

static void destroy(struct reader *reader)
{
    struct csv_batches *self = (struct csv_batches *)reader;

    if (self->is_fork)
        csv_reader_destroy(self->csv);
    buffer_release(&self->footer);
    memory_free(self->batch.fields);
    memory_free(self);
}

static struct csv_reader *csv_of(const struct reader *reader)
{
    return ((const struct csv_batches *)reader)->csv;
}

static int fork_reader(const struct reader *parent, struct reader **fork)
{
    struct csv_reader *csv = NULL;

    int error = csv_reader_fork(&csv, csv_of(parent));
    if (!error)
        error = csv_batches_open(fork, csv, ((const struct csv_batches *)parent)->pads_short_rows);
    if (error)
        csv_reader_destroy(csv);
    else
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

int csv_batches_open(struct reader **reader, struct csv_reader *csv, bool pads_short_rows)
{
    static const struct reader_methods methods = {next_batch, finish,      destroy, fork_reader,
                                                  hand_out,   rewind_fork, join};
    const struct dialect *header = csv_reader_dialect(csv);
    const size_t capacity = record_batch_capacity(header->name_count);
    struct csv_batches *self = memory_zeroed(1, sizeof *self);
    struct slice *fields = memory_new(capacity * header->name_count * sizeof *fields);

    if (!self || !fields) {
        memory_free(self);
        memory_free(fields);
        return ENOMEM;
    }
    self->reader.methods = &methods;
    self->csv = csv;
    self->header = header;
    self->pads_short_rows = pads_short_rows;
    self->batch.width = header->name_count;
    self->batch.capacity = capacity;
    self->batch.fields = fields;
    *reader = &self->reader;
    return 0;
}
