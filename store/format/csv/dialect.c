#include "format/csv/dialect.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "format/compression.h"
#include "format/csv/syntax.h"
#include "format/encoding.h"

static const struct serial_field name_fields[] = {{0, sizeof(struct slice), SERIAL_SLICE}};
static const struct serial_type name_type = {FIELDS(slice, name_fields)};

static const struct serial_field csv_dialect_fields[] = {
    {MEMBER(csv_dialect, compression)},
    {MEMBER(csv_dialect, encoding), SERIAL_CHARS},
    {MEMBER(csv_dialect, delimiter)},
    {MEMBER(csv_dialect, spaced), SERIAL_FLAG},
    {MEMBER(csv_dialect, spare_column), SERIAL_FLAG},
    {MEMBER(csv_dialect, names), SERIAL_LIST, &name_type},
};
const struct serial_type csv_dialect_type = {FIELDS(csv_dialect, csv_dialect_fields)};

void csv_add_name(struct buffer *out, struct slice field, size_t index)
{
    field = slice_trim(field);
    if (field.size) {
        buffer_add_slice(out, field);
    } else {
        buffer_add_string(out, "column_");
        buffer_add_number(out, index + 1);
    }
}

static int set_names(struct csv_dialect *dialect, const struct slice *texts, size_t count,
                     bool from_header)
{
    struct buffer storage = {0};
    struct slice *names = memory_new(count * sizeof *names);

    if (!names)
        return ENOMEM;
    buffer_reserve(&storage, 0);
    for (size_t i = 0; i < count; i++) {
        size_t before = storage.size;

        if (from_header)
            csv_add_name(&storage, texts[i], i);
        else
            buffer_add_slice(&storage, texts[i]);
        names[i].size = storage.size - before;
    }
    dialect->names = names;
    dialect->storage = storage.data;
    if (buffer_status(&storage))
        return ENOMEM;

    const char *at = storage.data;
    for (size_t i = 0; i < count; i++) {
        names[i].data = at;
        at += names[i].size;
    }
    dialect->name_count = count;
    return 0;
}

int csv_names_copy(struct csv_dialect *dialect, const struct slice *names, size_t count)
{
    return set_names(dialect, names, count, false);
}

int csv_names_from_header(struct csv_dialect *dialect, const struct slice *fields, size_t count)
{
    return set_names(dialect, fields, count, true);
}

void csv_dialect_release(struct csv_dialect *dialect)
{
    memory_free(dialect->names);
    memory_free(dialect->storage);
    *dialect = (struct csv_dialect){0};
}

int csv_dialect_unpack(struct csv_dialect *dialect, enum serial_encoding encoding,
                       struct slice packed)
{
    struct csv_dialect stored;

    int error = serial_unpack(packed, encoding, &csv_dialect_type, &stored);
    if (!error && stored.compression > COMPRESSION_ZSTD)
        error = error_set(EUCLEAN, "the stored dialect of a file is damaged");
    *dialect = stored;
    dialect->names = NULL;
    if (!error)
        error = csv_names_copy(dialect, stored.names, stored.name_count);
    serial_release(&csv_dialect_type, &stored);
    if (error)
        csv_dialect_release(dialect);
    return error;
}

/* Adds UTF-8 text as the file would hold it. */
static int add_raw(const struct csv_dialect *dialect, struct slice text, struct buffer *out)
{
    struct buffer encoded = {0};
    int error = encoding_add(dialect->encoding, text, &encoded);

    if (!error)
        error = compress_member(dialect->compression, buffer_slice(&encoded), out);
    buffer_release(&encoded);
    return error;
}

static bool is_special(const struct csv_syntax *syntax, char byte)
{
    return byte == syntax->delimiter || byte == syntax->quote || csv_is_line_end(byte);
}

/* Any byte that detection might take for the delimiter calls for quotes too. */
static bool needs_quotes(const struct csv_syntax *syntax, struct slice name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (is_special(syntax, name.data[i]) || strchr(CSV_DELIMITERS, name.data[i]))
            return true;
    }
    return csv_is_type_line(name);
}

static void add_name(const struct csv_syntax *syntax, struct slice name, struct buffer *out)
{
    bool quoted = syntax->quote && needs_quotes(syntax, name);

    if (quoted)
        buffer_add_char(out, syntax->quote);
    for (size_t i = 0; i < name.size; i++) {
        char byte = name.data[i];

        if (quoted && byte == syntax->quote)
            buffer_add_char(out, syntax->quote);
        else if (syntax->escape &&
                 (byte == syntax->escape || (!quoted && is_special(syntax, byte))))
            buffer_add_char(out, syntax->escape);
        buffer_add_char(out, byte);
    }
    if (quoted)
        buffer_add_char(out, syntax->quote);
}

static void add_header(const struct csv_dialect *dialect, const struct csv_options *options,
                       struct buffer *out)
{
    struct csv_syntax syntax = csv_syntax_of(options, dialect->delimiter, dialect->spaced);
    size_t count = dialect->name_count + dialect->spare_column;
    bool detectable = dialect->delimiter == ',' ||
                      (count > 1 && strchr(CSV_DELIMITERS, dialect->delimiter) != NULL);

    if (!options->delimiter && !detectable)
        buffer_printf(out, "sep=%c\n", dialect->delimiter);
    if (!options->header)
        return;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_add_char(out, dialect->delimiter);
        if (i > 0 && dialect->spaced)
            buffer_add_char(out, ' ');
        if (i < dialect->name_count)
            add_name(&syntax, dialect->names[i], out);
    }
    buffer_add_char(out, '\n');
}

int csv_dialect_add_head(const struct csv_dialect *dialect, const struct csv_options *options,
                         struct buffer *out)
{
    struct buffer head = {0};

    if (encoding_needs_bom(dialect->encoding, options->encoding))
        buffer_add_string(&head, UTF8_BOM);
    buffer_add_repeated(&head, '\n', options->skip_lines);
    if (dialect->name_count)
        add_header(dialect, options, &head);

    int error = buffer_status(&head);
    if (!error)
        error = add_raw(dialect, buffer_slice(&head), out);
    buffer_release(&head);
    return error;
}

int csv_dialect_add_line_end(const struct csv_dialect *dialect, struct buffer *out)
{
    return add_raw(dialect, slice_of("\n"), out);
}
