#include "format/dialect.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/compression.h"
#include "format/encoding.h"

static const struct serial_field name_fields[] = {{0, sizeof(struct slice), SERIAL_SLICE}};
static const struct serial_type name_type = {FIELDS(slice, name_fields)};

static const struct serial_field dialect_fields[] = {
    {MEMBER(dialect, compression)},
    {MEMBER(dialect, encoding), SERIAL_CHARS},
    {MEMBER(dialect, delimiter)},
    {MEMBER(dialect, spaced), SERIAL_FLAG},
    {MEMBER(dialect, spare_column), SERIAL_FLAG},
    {MEMBER(dialect, names), SERIAL_LIST, &name_type},
    {MEMBER(dialect, delimiter_rest), SERIAL_CHARS},
    {MEMBER(dialect, format)},
    {MEMBER(dialect, is_archived), SERIAL_FLAG},
    {MEMBER(dialect, is_array), SERIAL_FLAG},
};
const struct serial_type dialect_type = {FIELDS(dialect, dialect_fields), .tagged_only = 4};

int dialect_set_names(struct dialect *dialect, const struct slice *texts, size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += texts[i].size;

    struct slice *names = memory_new(count * sizeof *names);
    char *at = memory_new(size + 1);
    if (!names || !at) {
        memory_free(names);
        memory_free(at);
        return ENOMEM;
    }
    dialect->names = names;
    dialect->name_count = count;
    dialect->storage = at;
    for (size_t i = 0; i < count; i++) {
        names[i] = (struct slice){at, texts[i].size};
        at = slice_put(at, texts[i]);
    }
    return 0;
}

void dialect_release(struct dialect *dialect)
{
    memory_free(dialect->names);
    memory_free(dialect->storage);
    *dialect = (struct dialect){0};
}

int dialect_unpack(struct dialect *dialect, enum serial_encoding encoding, struct slice packed)
{
    struct dialect stored;

    int error = serial_unpack(packed, encoding, &dialect_type, &stored);
    if (!error && (stored.compression > COMPRESSION_XZ || stored.format > FORMAT_FIXED))
        error = error_set(EUCLEAN, "the stored dialect of a file is damaged");
    *dialect = stored;
    dialect->names = NULL;
    if (!error)
        error = dialect_set_names(dialect, stored.names, stored.name_count);
    serial_release(&dialect_type, &stored);
    if (error)
        dialect_release(dialect);
    return error;
}

int dialect_add_text(const struct dialect *dialect, struct slice text, struct buffer *out)
{
    struct buffer encoded = {0};
    int error = encoding_add(dialect->encoding, text, &encoded);

    if (!error)
        error = compress_member(dialect->compression, buffer_slice(&encoded), out);
    buffer_release(&encoded);
    return error;
}

int dialect_add_line_end(const struct dialect *dialect, struct buffer *out)
{
    return dialect_add_text(dialect, slice_of("\n"), out);
}
