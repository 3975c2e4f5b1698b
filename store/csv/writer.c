#include "csv/writer.h"

static bool needs_quotes(struct text value)
{
    static const bool special[256] = {[','] = true, ['"'] = true, ['\r'] = true, ['\n'] = true};
    const uint64_t ones = UINT64_MAX / 255;
    bool found = false;
    size_t i = 0;

    /* Passes over words that have no byte as low as a comma, which is the highest of the four. */
    while (i + 8 <= value.size && !((text_word(value.data + i) - ones * (',' + 1)) &
                                    ~text_word(value.data + i) & ones * 128))
        i += 8;
    for (; i < value.size; i++)
        found |= special[(unsigned char)value.data[i]];
    return found;
}

size_t csv_field_size(struct text value)
{
    if (!needs_quotes(value))
        return value.size;

    size_t size = value.size + 2;
    for (size_t i = 0; i < value.size; i++)
        size += value.data[i] == '"';
    return size;
}

char *csv_write_field(char *at, struct text value)
{
    if (!needs_quotes(value))
        return value.size ? mempcpy(at, value.data, value.size) : at;

    *at++ = '"';
    for (size_t i = 0; i < value.size; i++) {
        if (value.data[i] == '"')
            *at++ = '"';
        *at++ = value.data[i];
    }
    *at++ = '"';
    return at;
}

void csv_add_field(struct buffer *out, struct text value)
{
    char *end = buffer_reserve(out, 2 * value.size + 2);

    if (end)
        out->size += (size_t)(csv_write_field(end, value) - end);
}

/* The size of the quoted field that `row` starts with. */
static size_t quoted_size(struct text row)
{
    size_t size = 0;

    /* A doubled quote reads as one quoted stretch ending and the next beginning. */
    while (size < row.size && row.data[size] == '"') {
        const char *closing = memchr(row.data + size + 1, '"', row.size - size - 1);

        size = closing ? (size_t)(closing - row.data) + 1 : row.size;
    }
    return size;
}

struct text csv_take_field(struct text *row)
{
    struct text field = *row;

    if (row->size == 0)
        return field;
    if (row->data[0] == '"') {
        field.size = quoted_size(*row);
    } else {
        const char *comma = memchr(row->data, ',', row->size);

        if (comma)
            field.size = (size_t)(comma - row->data);
    }
    *row = text_after(*row, field.size + (field.size < row->size));
    return field;
}

void csv_add_unquoted(struct buffer *out, struct text field)
{
    if (field.size < 2 || field.data[0] != '"') {
        buffer_add_text(out, field);
        return;
    }

    char *end = buffer_reserve(out, field.size);
    if (!end)
        return;
    for (size_t i = 1; i < field.size - 1; i += field.data[i] == '"' ? 2 : 1)
        *end++ = field.data[i];
    out->size = (size_t)(end - out->data);
}
