/* What the fuzz targets of the formats share: reading a file whole, and checking what holds of any.
 */
#ifndef TESTS_FUZZ_FILE_FUZZ_H
#define TESTS_FUZZ_FILE_FUZZ_H

#include <fcntl.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "format/csv/writer.h"
#include "format/file_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct fuzz_file {
    struct slice bytes;
    size_t read_size; /* the most that one read gives */
    size_t offset;
};

static inline int fuzz_file_read(void *context, void *into, size_t room, size_t *got)
{
    struct fuzz_file *file = context;

    *got = min(min(room, file->read_size), file->bytes.size - file->offset);
    slice_put(into, (struct slice){file->bytes.data + file->offset, *got});
    file->offset += *got;
    return 0;
}

static inline int fuzz_file_seek(void *context, uint64_t offset)
{
    struct fuzz_file *file = context;

    file->offset = min(offset, file->bytes.size);
    return 0;
}

static inline struct header_score fuzz_score(void *context, const struct slice *fields,
                                             size_t count)
{
    (void)context;
    return (struct header_score){count && slice_equal(fields[0], slice_of("id"))};
}

static inline bool fuzz_is_data_name(const void *context, const char *name)
{
    (void)context;
    return name[0] == 'a';
}

/* Every field must be text, and the size that is claimed for a record in a view must be its own. */
static inline void fuzz_add_batch(const struct record_batch *batch, struct buffer *out)
{
    for (size_t row = 0; row < batch->rows; row++) {
        const struct record *record = &batch->records[row];
        const size_t start = out->size;

        for (size_t i = 0; i < batch->width; i++) {
            csv_add_field(out, record_batch_column(batch, i)[row]);
            buffer_add_char(out, ',');
        }
        if (out->size - start != record->rendered_size + 1 ||
            (record->rendered && out->data &&
             memcmp(record->rendered, out->data + start, record->rendered_size) != 0))
            abort();
        record_batch_add_raw(batch, record->raw, out);
        buffer_printf(out, "%s\n", record->fault ? record->fault->error : "");
        if (utf8_prefix(slice_after(buffer_slice(out), start)) != out->size - start)
            abort();
    }
}

static inline int fuzz_transcribe(struct read_request request, struct fuzz_file file,
                                  const char *name, struct known_reading *found, struct buffer *out)
{
    const struct file_naming naming = {slice_of(name), true, .is_data_name = fuzz_is_data_name};
    int error = ERESTART;

    request.input = (struct byte_input){fuzz_file_read, &file, fuzz_file_seek, file.bytes.size};
    for (int pass = 0; error == ERESTART && pass < 2; pass++) {
        struct file_reader reader = {0};
        const struct record_batch *batch;
        struct reader_summary summary;

        out->size = file.offset = 0;
        error = file_reader_open(&reader, &request, &naming, pass);
        error = error || reader.reader->dialect->name_count ? error : EBADMSG;
        while (!error && !(error = reader_next_batch(reader.reader, &batch)) && batch->rows)
            fuzz_add_batch(batch, out);
        if (!error)
            error = reader.reader->methods->finish(reader.reader, &summary);
        if (!error && found) {
            struct buffer packed = {0};

            serial_pack(&packed, SERIAL_TAGGED, &dialect_type, reader.reader->dialect);
            error = dialect_unpack(&found->dialect, SERIAL_TAGGED, buffer_slice(&packed));
            found->data = summary.data;
            found->other_lines.data =
                memory_copy(summary.other_lines.data, summary.other_lines.size);
            found->other_lines.size = summary.other_lines.size;
            buffer_release(&packed);
        }
        file_reader_close(&reader);
    }
    if (error && error != EBADMSG)
        abort();
    return error;
}

/* A file that can be read gives the same records in small reads, and when it is read again. */
static inline void fuzz_file(const struct read_options *options, const char *name,
                             struct slice bytes)
{
    struct read_request request = {
        .options = options, .score_line = fuzz_score, .scratch_directory = AT_FDCWD};
    struct known_reading known = {0};
    struct buffer first = {0};
    struct buffer again = {0};

    if (file_whole_records(NULL, options, slice_of(name), bytes) > bytes.size)
        abort();
    if (bytes.size &&
        fuzz_transcribe(request, (struct fuzz_file){bytes, SIZE_MAX}, name, &known, &first) == 0) {
        for (int pass = 0; pass < 2; pass++, request.known = &known)
            if (fuzz_transcribe(request, (struct fuzz_file){bytes, 1 + bytes.size % 61}, name, NULL,
                                &again) ||
                !slice_equal(buffer_slice(&first), buffer_slice(&again)))
                abort();
    }
    dialect_release(&known.dialect);
    memory_free((char *)known.other_lines.data);
    buffer_release(&first);
    buffer_release(&again);
}

#endif
