#include "format/csv/writer.h"

#include "format/csv/masks.h"

/* Sixteen bytes, which the compiler handles with whatever vectors the processor is sure to have. */
typedef char byte_vector __attribute__((vector_size(16)));

/* Loads 4 to 16 bytes into one vector, repeating some of them to fill it. */
static inline byte_vector gather_short(struct slice text)
{
    typedef uint32_t quarters __attribute__((vector_size(16)));
    const size_t inner = text.size >= 8 ? 4 : 0;
    uint32_t parts[4];

    memcpy(&parts[0], text.data, 4);
    memcpy(&parts[1], text.data + inner, 4);
    memcpy(&parts[2], text.data + text.size - 4 - inner, 4);
    memcpy(&parts[3], text.data + text.size - 4, 4);
    return (byte_vector)(quarters){parts[0], parts[1], parts[2], parts[3]};
}

static inline byte_vector find_specials(byte_vector bytes)
{
    return (byte_vector)((bytes == ',') | (bytes == '"') | (bytes == '\r') | (bytes == '\n'));
}

static ALWAYS_INLINE bool needs_quotes(struct slice value)
{
    static const bool special[256] = {[','] = true, ['"'] = true, ['\r'] = true, ['\n'] = true};
    const unsigned char *start = (const unsigned char *)value.data;
    uint64_t halves[2];
    byte_vector bytes;

    if (value.size < 4)
        return value.size && (special[start[0]] | special[start[value.size / 2]] |
                              special[start[value.size - 1]]);
    if (value.size <= sizeof bytes)
        bytes = gather_short(value);
    else
        memcpy(&bytes, start + value.size - sizeof bytes, sizeof bytes);

    byte_vector found = find_specials(bytes);
    for (size_t at = 0; at + sizeof bytes < value.size; at += sizeof bytes) {
        memcpy(&bytes, start + at, sizeof bytes);
        found |= find_specials(bytes);
    }
    memcpy(halves, &found, sizeof halves);
    return halves[0] | halves[1];
}

bool csv_needs_quotes(struct slice value)
{
    return needs_quotes(value);
}

size_t csv_field_size(struct slice value)
{
    if (!needs_quotes(value))
        return value.size;

    size_t size = value.size + 2;
    for (size_t i = 0; i < value.size; i++)
        size += value.data[i] == '"';
    return size;
}

char *csv_write_field(char *at, struct slice value)
{
    if (!needs_quotes(value))
        return slice_put(at, value);

    *at++ = '"';
    for (const char *quote; (quote = memchr(value.data, '"', value.size));) {
        size_t size = (size_t)(quote - value.data) + 1;

        at = slice_put(at, (struct slice){value.data, size});
        *at++ = '"';
        value = slice_after(value, size);
    }
    at = slice_put(at, value);
    *at++ = '"';
    return at;
}

void csv_add_field(struct buffer *out, struct slice value)
{
    char *end = buffer_reserve(out, 2 * value.size + 2);

    if (end)
        out->size += (size_t)(csv_write_field(end, value) - end);
}

/* The size of the quoted field that `row` starts with. */
static size_t quoted_size(struct slice row)
{
    size_t size = 0;

    /* A doubled quote reads as one quoted section ending and the next beginning. */
    while (size < row.size && row.data[size] == '"') {
        const char *closing = memchr(row.data + size + 1, '"', row.size - size - 1);

        size = closing ? (size_t)(closing - row.data) + 1 : row.size;
    }
    return size;
}

struct slice csv_take_field(struct slice *row)
{
    struct slice field = *row;

    if (row->size == 0)
        return field;
    if (row->data[0] == '"') {
        field.size = quoted_size(*row);
    } else {
        const char *comma = memchr(row->data, ',', row->size);

        if (comma)
            field.size = (size_t)(comma - row->data);
    }
    *row = slice_after(*row, field.size + (field.size < row->size));
    return field;
}

struct slice csv_field_at(struct slice row, size_t index)
{
    uint64_t quotes[2];
    uint64_t commas[2];
    byte_vector bytes;

    /* Skip 16 bytes at a time while they hold no quote and end before the wanted field. */
    for (; row.size >= sizeof bytes; row = slice_after(row, sizeof bytes)) {
        memcpy(&bytes, row.data, sizeof bytes);

        const byte_vector found[] = {(byte_vector)(bytes == '"'), (byte_vector)(bytes == ',')};
        memcpy(quotes, &found[0], sizeof quotes);
        memcpy(commas, &found[1], sizeof commas);

        size_t count = ((commas[0] & EACH_BYTE) + (commas[1] & EACH_BYTE)) * EACH_BYTE >> 56;
        if ((quotes[0] | quotes[1]) || count >= index)
            break;
        index -= count;
    }
    for (; index; index--)
        csv_take_field(&row);
    return csv_take_field(&row);
}

size_t csv_take_equal_fields(struct slice *row, struct slice *other)
{
    const size_t limit = min(row->size, other->size);
    uint64_t stops = 0;
    size_t count = 0;
    size_t size = 0;

    for (size_t at = 0; !stops && at + sizeof stops <= limit; at += sizeof stops) {
        uint64_t word = word_at(row->data + at);

        stops = (word ^ word_at(other->data + at)) | find_in_word(word, '"');

        uint64_t commas = before_first(find_in_word(word, ','), stops);
        count += (commas >> 7) * EACH_BYTE >> 56;
        size = commas ? at + sizeof word - (size_t)__builtin_clzll(commas) / 8 : size;
    }
    *row = slice_after(*row, size);
    *other = slice_after(*other, size);
    return count;
}

void csv_add_unquoted(struct buffer *out, struct slice field)
{
    if (field.size < 2 || field.data[0] != '"') {
        buffer_add_slice(out, field);
        return;
    }

    char *end = buffer_reserve(out, field.size);
    if (!end)
        return;
    for (size_t i = 1; i < field.size - 1; i += field.data[i] == '"' ? 2 : 1)
        *end++ = field.data[i];
    out->size = (size_t)(end - out->data);
}
