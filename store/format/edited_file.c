#include "format/edited_file.h"

#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/varint.h"
#include "format/csv/writer.h"

enum {
    READ_SIZE = 256 << 10
};

struct shape {
    uint64_t kind;
    uint64_t step;
    struct slice absent;
    struct slice typed;
    struct slice fields;
    uint64_t size;
};

struct edited_reader {
    struct reader reader;
    struct dialect dialect;
    struct reader_summary summary;
    struct unpack runs;
    uint64_t left; /* of the run in hand */
    struct shape shape;
    struct record_fault fault;
    uint64_t line;

    struct byte_input input;
    struct buffer text;
    uint64_t used; /* of that; at first the header, which may not have been read yet */
    struct buffer unquoted;
    struct record_batch batch;
};

static int refuse(void)
{
    return error_set(EUCLEAN,
                     "the store is damaged: what an erasure left of a file cannot be read");
}

static struct edited_log take_log(struct unpack *in, uint64_t seen)
{
    struct edited_log log = {0};

    log.fingerprint = unpack_number(in);
    log.last_size = unpack_number(in);
    for (uint64_t count = unpack_number(in); count && !in->failed; count--) {
        const uint64_t fingerprint = unpack_number(in);
        const uint64_t skip = unpack_number(in);

        log.skip = fingerprint == seen ? max(skip, log.skip) : log.skip;
    }
    return log;
}

struct edited_log edits_read_log(struct slice edits, uint64_t seen)
{
    struct unpack in = unpack_of(edits);

    return take_log(&in, seen);
}

static int start_run(struct edited_reader *reader)
{
    struct shape *shape = &reader->shape;

    reader->left = unpack_number(&reader->runs);

    struct unpack in = unpack_of(unpack_slice(&reader->runs));
    *shape = (struct shape){unpack_number(&in)};
    shape->step = unpack_number(&in);
    shape->absent = unpack_slice(&in);
    shape->typed = unpack_slice(&in);
    if (shape->kind & EDITED_FAULTY) {
        reader->fault.error = unpack_slice(&in).data;
        reader->fault.column = unpack_slice(&in);

        const struct slice message = unpack_slice(&in);
        snprintf(reader->fault.message, sizeof reader->fault.message, "%.*s", (int)message.size,
                 message.data);
        shape->fields = unpack_slice(&in);
        shape->size = unpack_number(&in);
    }
    return in.failed || !reader->left ? refuse() : 0;
}

static int read_more(struct edited_reader *reader)
{
    const size_t dropped = min(reader->used, reader->text.size);
    size_t got;

    buffer_drop(&reader->text, dropped);
    reader->used -= dropped;

    const size_t room = max(READ_SIZE, reader->text.size);
    char *end = buffer_reserve(&reader->text, room);
    const int err = end ? byte_input_fill(reader->input, end, room, &got) : error_plain(ENOMEM);
    if (err)
        return err;
    reader->text.size += got;
    return got ? 0 : refuse();
}

/* False if the next record's end has not been read yet. */
static bool find_record(const struct edited_reader *reader, struct slice *raw)
{
    if (reader->used >= reader->text.size)
        return false;

    const struct slice rest = slice_after(buffer_slice(&reader->text), reader->used);
    bool is_quoted = false;

    *raw = (struct slice){rest.data, reader->shape.size};
    if (reader->shape.kind & EDITED_FAULTY)
        return raw->size < rest.size;
    for (; raw->size < rest.size && (is_quoted || rest.data[raw->size] != '\n'); raw->size++)
        is_quoted ^= rest.data[raw->size] == '"';
    return raw->size < rest.size;
}

static bool has_bit(struct slice bits, size_t index)
{
    return index / 8 < bits.size && (bits.data[index / 8] >> index % 8 & 1);
}

static void add_record(struct edited_reader *reader, struct slice raw)
{
    struct record_batch *batch = &reader->batch;
    const bool is_faulty = reader->shape.kind & EDITED_FAULTY;
    struct slice rest = is_faulty ? reader->shape.fields : raw;
    struct record *record = &batch->records[batch->rows];

    *record = (struct record){raw,
                              reader->line += reader->shape.step,
                              is_faulty ? &reader->fault : NULL,
                              .rendered_size = (uint32_t)batch->width - 1,
                              .needs_no_quotes = true,
                              .ended = true};
    for (size_t i = 0; i < batch->width; i++) {
        struct slice field = csv_take_field(&rest);

        if (field.size && field.data[0] == '"') {
            const size_t start = reader->unquoted.size;

            csv_add_unquoted(&reader->unquoted, field);
            field = slice_after(buffer_slice(&reader->unquoted), start);
            record->needs_no_quotes = false;
        }
        record->rendered_size += (uint32_t)csv_field_size(field);
        record_batch_column(batch, i)[batch->rows] = has_bit(reader->shape.absent, i)
                                                         ? (struct slice){0}
                                                     : field.size ? field
                                                                  : slice_of("");
    }
    batch->rows++;
    reader->summary.data.records++;
}

/* A batch has the records of one run only, so they are all alike. */
static int next_batch(struct reader *base, const struct record_batch **next)
{
    struct edited_reader *reader = (struct edited_reader *)base;
    struct record_batch *batch = &reader->batch;
    struct slice raw = slice_of("");

    *next = batch;
    batch->rows = reader->unquoted.size = 0;
    if (!reader->left && !unpack_has_more(&reader->runs))
        return 0;

    int err = reader->left ? 0 : start_run(reader);
    batch->is_erased = reader->shape.kind & EDITED_ERASED;
    batch->has_faults = reader->shape.kind & EDITED_FAULTY;
    batch->has_doubles = reader->shape.kind & EDITED_HAS_DOUBLES;
    for (size_t i = 0; i < batch->width; i++)
        batch->typed[i] = has_bit(reader->shape.typed, i) ? UINT64_MAX : 0;
    while (!err && !batch->is_erased && !find_record(reader, &raw))
        err = read_more(reader);
    if (!err &&
        !buffer_reserve(&reader->unquoted,
                        reader->text.size + batch->capacity * reader->shape.fields.size + 1))
        err = error_plain(ENOMEM);
    for (; !err && reader->left && batch->rows < batch->capacity &&
           (batch->is_erased || find_record(reader, &raw));
         reader->left--) {
        add_record(reader, raw);
        reader->used += batch->is_erased ? 0 : raw.size + 1;
    }
    return err;
}

static int finish(struct reader *reader, struct reader_summary *summary)
{
    *summary = ((struct edited_reader *)reader)->summary;
    return 0;
}

static void destroy(struct reader *base)
{
    struct edited_reader *reader = (struct edited_reader *)base;

    dialect_release(&reader->dialect);
    buffer_release(&reader->text);
    buffer_release(&reader->unquoted);
    record_batch_release(&reader->batch);
    memory_free(reader);
}

static bool tell(const struct reader *reader, struct data_layout *place)
{
    (void)reader;
    (void)place;
    return false;
}

int edited_reader_open(struct reader **opened, struct byte_input input, struct slice edits,
                       size_t part)
{
    static const struct reader_methods methods = {next_batch, finish, destroy, tell};
    struct edited_reader *reader = memory_zeroed(1, sizeof *reader);
    struct unpack parts = unpack_of(edits);

    if (!reader)
        return ENOMEM;
    *opened = &reader->reader;
    reader->reader = (struct reader){&methods, &reader->dialect};
    reader->input = input;
    take_log(&parts, 0);
    for (size_t i = 0; i < part; i++)
        unpack_slice(&parts);

    struct unpack *in = &reader->runs;
    *in = unpack_of(unpack_slice(&parts));

    int err = dialect_unpack(&reader->dialect, SERIAL_TAGGED, unpack_slice(in));
    reader->reader.is_headless = unpack_number(in);
    reader->summary =
        (struct reader_summary){unpack_number(in), .ended = true, .footer = slice_of("its footer")};
    reader->summary.footer_size = unpack_number(in);
    reader->summary.footer_rows = unpack_number(in);
    reader->used = unpack_number(in);
    if (!err)
        err = in->failed ? refuse() : record_batch_init(&reader->batch, reader->dialect.name_count);
    if (!err && !(reader->batch.typed = memory_zeroed(reader->batch.width, sizeof(uint64_t))))
        err = ENOMEM;
    return err;
}
