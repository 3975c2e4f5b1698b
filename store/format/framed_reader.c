#include "format/framed_reader.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/csv/writer.h"

enum {
    TEXT_SIZE = 64 << 10
};

void framed_reader_reject(struct framed_reader *reader, const char *error, struct slice column,
                          const char *format, ...)
{
    struct record *record = &reader->batch.records[reader->batch.rows];
    struct record_fault *fault = &reader->faults[reader->batch.rows];
    char message[2 * sizeof fault->message];
    va_list arguments;

    if (record->fault)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    *fault = (struct record_fault){error, column};
    slice_put(fault->message, slice_clip(slice_of(message), sizeof fault->message - 1));
    record->fault = fault;
    reader->batch.has_faults = true;
}

static void measure(const struct framed_reader *self, struct record *record)
{
    size_t size = self->batch.width - 1;
    size_t plain_size = size;

    for (size_t i = 0; i < self->batch.width; i++) {
        const struct slice field = *framed_reader_field(self, i);

        size += csv_field_size(field);
        plain_size += field.size;
    }
    record->rendered_size = (uint32_t)size;
    record->needs_no_quotes = size == plain_size;
}

static void start_batch(struct framed_reader *self)
{
    self->batch.rows = 0;
    self->batch.has_faults = false;
    self->text_end = self->text.data;
    memset(self->batch.typed, 0, self->batch.width * sizeof *self->batch.typed);
}

/* Decodes a record as the batch's next row, or clears `*fits` if there is no room for its text. */
static ALWAYS_INLINE int add_record(struct framed_reader *self, const struct frame *frame,
                                    bool *fits)
{
    struct record *record = &self->batch.records[self->batch.rows];
    const struct slice raw = framer_text(&self->framer, frame);
    const size_t needed = self->format->text_bound(self, raw) + TEXT_WINDOW_PADDING;

    *fits = needed <= self->text.capacity - (size_t)(self->text_end - self->text.data);
    if (!*fits && self->batch.rows)
        return 0;
    if (!*fits) {
        *fits = true;
        self->text_end = buffer_reserve(&self->text, needed);
        if (!self->text_end)
            return ENOMEM;
    }
    *record = (struct record){raw, frame->line, .ended = frame->ended};

    int error = self->format->decode(self, record);
    if (!error && !record->rendered)
        measure(self, record);
    return error;
}

/* Moves on to the next chunk if this one has been taken. */
static int refill(struct framed_reader *self)
{
    if (self->taken < self->framer.ready || self->is_fork)
        return 0;
    self->taken = 0;

    return framer_next_chunk(&self->framer);
}

static int next_batch(struct reader *reader, const struct record_batch **batch)
{
    struct framed_reader *self = (struct framed_reader *)reader;
    const struct known_reading *known = self->framer.request->known;
    bool fits = true;

    *batch = &self->batch;
    start_batch(self);

    int error = refill(self);
    while (!error && self->taken < self->framer.ready && self->batch.rows < self->batch.capacity) {
        const struct record *record = &self->batch.records[self->batch.rows];

        error = add_record(self, &self->framer.frames[self->taken], &fits);
        if (error || !fits)
            break;
        if (!self->first_size)
            self->first_size = record->raw.size;
        self->ends_in_short_record = !record->ended && record->raw.size < self->whole_size &&
                                     self->first_size >= self->whole_size;
        data_layout_count(&self->data, record->raw, record->line, self->batch.width,
                          record->rendered_size);
        self->batch.rows++;
        self->taken++;
    }
    if (!error && !self->batch.rows && known && !self->is_fork)
        error = data_layout_verify(&self->data, &known->data);
    return error;
}

/* The text of a record that is not data, without the padding at its end. */
static struct slice spell(const struct framed_reader *self, const struct frame *frame,
                          struct buffer *out)
{
    struct slice raw = framer_text(&self->framer, frame);

    while (raw.size && raw.data[raw.size - 1] == '\0')
        raw.size--;
    out->size = 0;
    record_batch_add_raw(&self->batch, raw, out);
    return slice_trim(buffer_slice(out));
}

static int describe_footer(struct framed_reader *self, struct reader_summary *summary)
{
    for (size_t i = 0; i < summary->footer_size; i++) {
        const struct frame *frame = &self->framer.frames[i];
        bool fits;

        start_batch(self);

        int error = add_record(self, frame, &fits);
        if (error == ENOMEM)
            return error;
        summary->footer_rows +=
            !error && !self->batch.has_faults && frame->size >= self->whole_size;
        reader_quote_footer(&self->footer, spell(self, frame, &self->trailer), i,
                            summary->footer_size);
    }
    summary->footer = buffer_slice(&self->footer);
    return buffer_status(&self->footer);
}

static int finish(struct reader *reader, struct reader_summary *summary)
{
    struct framed_reader *self = (struct framed_reader *)reader;
    const struct framer *framer = &self->framer;
    const char *pattern = framer->request->options->trailer;

    *summary = (struct reader_summary){
        .lines = framer->lines,
        .ended = !framer->lacks_line_end,
        .data = self->data,
        .footer_size = framer->count - (pattern && framer->count),
        .ends_in_short_record = self->ends_in_short_record,
    };

    int error = describe_footer(self, summary);
    if (error || !pattern || framer->request->known)
        return error;
    if (framer->count) {
        const struct frame *last = &framer->frames[framer->count - 1];

        summary->trailer = (struct trailer_line){last->line, spell(self, last, &self->trailer)};
    }
    return self->trailer.failed ? buffer_status(&self->trailer)
                                : trailer_check(pattern, &summary->trailer,
                                                &(struct trailer_facts){self->data.records});
}

static void destroy(struct reader *reader)
{
    struct framed_reader *self = (struct framed_reader *)reader;

    self->format->release(self);
    framer_release(&self->framer);
    dialect_release(&self->dialect);
    record_batch_release(&self->batch);
    buffer_release(&self->text);
    buffer_release(&self->footer);
    buffer_release(&self->trailer);
    memory_free(self);
}

static bool tell(const struct reader *reader, struct data_layout *place)
{
    const struct framed_reader *self = (const struct framed_reader *)reader;
    const struct framer *framer = &self->framer;
    const struct read_options *options = framer->request->options;
    const struct frame *next = self->taken < framer->count ? &framer->frames[self->taken] : NULL;

    *place = self->data;
    place->offset = next ? next->offset - next->lead : framer->offset;
    place->lines = next ? next->line - 1 : framer->lines;
    return !options->trailer && !options->skip_footer &&
           self->dialect.compression == COMPRESSION_NONE && !self->dialect.is_archived &&
           !self->dialect.is_array && !framer->window.decoder.converter;
}

static int fork_reader(const struct reader *reader, struct reader **fork)
{
    const struct framed_reader *parent = (const struct framed_reader *)reader;
    struct framed_reader *made = memory_zeroed(1, parent->format->size);

    *fork = made ? &made->reader : NULL;
    if (!made)
        return ENOMEM;
    *made = (struct framed_reader){*reader, parent->format,
                                   .framer.request = parent->framer.request, .is_fork = true};

    int error = parent->format->fork(made, parent);
    return error ? error : framed_reader_start(made);
}

static int hand_out(struct reader *reader, struct reader *other, bool *found)
{
    struct framed_reader *parent = (struct framed_reader *)reader;
    struct framed_reader *fork = (struct framed_reader *)other;

    int error = refill(parent);
    *found = !error && !parent->framer.is_at_end;
    if (!*found)
        return error;
    error = framer_copy_chunk(&fork->framer, &parent->framer, parent->taken);
    parent->taken = parent->framer.ready;
    fork->taken = 0;
    fork->before_chunk = fork->data;
    return error;
}

static void rewind_fork(struct reader *reader)
{
    struct framed_reader *fork = (struct framed_reader *)reader;

    fork->taken = 0;
    fork->data = fork->before_chunk;
}

static void join(struct reader *reader, const struct reader *other)
{
    struct framed_reader *parent = (struct framed_reader *)reader;
    const struct framed_reader *fork = (const struct framed_reader *)other;

    parent->data.records += fork->data.records;
    parent->data.digest += fork->data.digest;
}

int framed_reader_new(struct framed_reader **made, const struct framed_format *format,
                      const struct read_request *request, const char *encoding)
{
    static const struct reader_methods methods = {next_batch,  finish,   destroy,     tell,
                                                  fork_reader, hand_out, rewind_fork, join};
    const struct dialect *model = request->known ? &request->known->dialect : request->continues;
    struct framed_reader *self = *made = memory_zeroed(1, format->size);

    if (!self)
        return ENOMEM;
    self->reader = (struct reader){&methods, &self->dialect};
    self->format = format;

    int error = framer_init(&self->framer, request, encoding);
    self->dialect.compression =
        model ? model->compression : self->framer.window.decompressor.compression;
    memcpy(self->dialect.encoding, self->framer.window.decoder.encoding, ENCODING_NAME_MAX);
    return error;
}

int framed_reader_start(struct framed_reader *reader)
{
    const size_t width = reader->reader.dialect->name_count;

    reader->batch.typed = memory_zeroed(width, sizeof *reader->batch.typed);
    if (!reader->batch.typed || !buffer_reserve(&reader->text, TEXT_SIZE))
        return ENOMEM;
    return record_batch_init(&reader->batch, width);
}
