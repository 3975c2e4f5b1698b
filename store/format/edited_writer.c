#include "format/edited_writer.h"

#include "base/error.h"
#include "base/varint.h"
#include "format/csv/writer.h"

static void start_file(struct edited_writer *writer, const struct dialect *dialect)
{
    const size_t start = writer->text.size;

    for (size_t i = 0; i < dialect->name_count; i++) {
        csv_add_field(&writer->text, dialect->names[i]);
        buffer_add_char(&writer->text, i + 1 < dialect->name_count ? ',' : '\n');
    }
    writer->header_size = writer->text.size - start;
    writer->line = writer->run_length = writer->runs.size = 0;
}

static void end_run(struct edited_writer *writer)
{
    if (!writer->run_length)
        return;
    pack_number(&writer->runs, writer->run_length);
    pack_slice(&writer->runs, buffer_slice(&writer->last_shape));
    writer->run_length = 0;
}

static void add_fields(struct buffer *out, const struct record_batch *batch, size_t row)
{
    const struct record *record = &batch->records[row];

    if (record->rendered) {
        buffer_add(out, record->rendered, record->rendered_size);
        return;
    }
    for (size_t i = 0; i < batch->width; i++) {
        buffer_add_string(out, i ? "," : "");
        csv_add_field(out, record_batch_column(batch, i)[row]);
    }
}

static bool is_absent(const struct record_batch *batch, size_t field, size_t row)
{
    return !record_batch_column(batch, field)[row].data;
}

static bool is_typed(const struct record_batch *batch, size_t field, size_t row)
{
    return batch->typed && (batch->typed[field] >> row & 1);
}

static ALWAYS_INLINE void add_bits(struct edited_writer *writer, const struct record_batch *batch,
                                   size_t row,
                                   bool (*test)(const struct record_batch *, size_t, size_t))
{
    struct buffer *bits = &writer->room;

    bits->size = 0;
    for (size_t i = 0; i < batch->width; i++) {
        if (!test(batch, i, row))
            continue;
        buffer_add_repeated(bits, 0, i / 8 + 1 - bits->size);
        if (!bits->failed)
            bits->data[i / 8] = (char)(bits->data[i / 8] | 1 << i % 8);
        writer->is_irregular = true;
    }
    pack_slice(&writer->shape, buffer_slice(bits));
}

static void add_faulty(struct edited_writer *writer, const struct record_batch *batch, size_t row)
{
    const struct record *record = &batch->records[row];
    const size_t start = writer->text.size;

    writer->is_irregular = true;
    pack_slice(&writer->shape,
               (struct slice){record->fault->error, strlen(record->fault->error) + 1});
    pack_slice(&writer->shape, record->fault->column);
    pack_slice(&writer->shape, slice_of(record->fault->message));
    writer->room.size = 0;
    add_fields(&writer->room, batch, row);
    pack_slice(&writer->shape, buffer_slice(&writer->room));
    record_batch_add_raw(batch, record->raw, &writer->text);
    pack_number(&writer->shape, writer->text.size - start);
}

static void add_record(struct edited_writer *writer, const struct record_batch *batch, size_t row,
                       bool is_erased)
{
    const struct record *record = &batch->records[row];
    const enum edited_kind kind = is_erased       ? EDITED_ERASED
                                  : record->fault ? EDITED_FAULTY
                                                  : EDITED_WHOLE;

    writer->shape.size = 0;
    pack_number(&writer->shape, kind + (batch->has_doubles ? EDITED_HAS_DOUBLES : 0));
    pack_number(&writer->shape, record->line - writer->line);
    writer->line = record->line;
    if (is_erased) {
        buffer_add_repeated(&writer->shape, 0, 2);
        return;
    }
    add_bits(writer, batch, row, is_absent);
    add_bits(writer, batch, row, is_typed);
    if (record->fault)
        add_faulty(writer, batch, row);
    else if (batch->width == 1 && !record_batch_column(batch, 0)[row].size)
        buffer_add_string(&writer->text, "\"\"");
    else
        add_fields(&writer->text, batch, row);
    buffer_add_char(&writer->text, '\n');
}

static int find_failure(const struct edited_writer *writer)
{
    return writer->text.failed || writer->parts.failed || writer->runs.failed ||
                   writer->last_shape.failed || writer->shape.failed || writer->room.failed
               ? error_plain(ENOMEM)
               : 0;
}

int edited_writer_add(struct edited_writer *writer, const struct reader *reader,
                      const struct record_batch *batch, uint64_t erased)
{
    if (!writer->header_size)
        start_file(writer, reader->dialect);
    for (size_t row = 0; row < batch->rows; row++) {
        add_record(writer, batch, row, batch->is_erased || (erased >> row & 1));
        if (!slice_equal(buffer_slice(&writer->shape), buffer_slice(&writer->last_shape))) {
            end_run(writer);
            buffer_set(&writer->last_shape, buffer_slice(&writer->shape));
        }
        writer->run_length++;
    }
    return find_failure(writer);
}

int edited_writer_finish_file(struct edited_writer *writer, const struct reader *reader,
                              const struct reader_summary *summary)
{
    struct buffer *head = &writer->shape;

    if (!writer->header_size)
        start_file(writer, reader->dialect);
    end_run(writer);
    writer->room.size = head->size = 0;
    serial_pack(&writer->room, SERIAL_TAGGED, &dialect_type, reader->dialect);
    pack_slice(head, buffer_slice(&writer->room));
    pack_number(head, reader->is_headless);
    pack_number(head, summary->lines);
    pack_number(head, summary->footer_size);
    pack_number(head, summary->footer_rows);
    pack_number(head, writer->header_size);
    buffer_add_slice(head, buffer_slice(&writer->runs));
    pack_slice(&writer->parts, buffer_slice(head));
    writer->header_size = 0;
    return find_failure(writer);
}

void edited_writer_release(struct edited_writer *writer)
{
    buffer_release(&writer->text);
    buffer_release(&writer->parts);
    buffer_release(&writer->runs);
    buffer_release(&writer->last_shape);
    buffer_release(&writer->shape);
    buffer_release(&writer->room);
}
