#include "format/json/template.h"

#include <errno.h>

#include "base/bytes16.h"
#include "base/memory.h"
#include "format/json/flatten.h"
#include "format/window.h"

void json_template_release(struct json_template *template)
{
    buffer_release(&template->text);
    memory_free(template->slots);
}

/* The end of the string, number or word at `at`, in valid JSON that has no escapes. */
static size_t end_of_token(struct slice object, size_t at)
{
    if (object.data[at] == '"')
        return (size_t)((const char *)memchr(object.data + at + 1, '"', object.size - at - 1) -
                        object.data) +
               1;
    while (object.data[at] != ',' && object.data[at] != '}' && !json_is_space(object.data[at]))
        at++;
    return at;
}

static void find_gaps(struct slice object, struct json_slot *slots)
{
    bool wants_value = false;
    size_t gap_start = 0;

    for (size_t at = 0; at < object.size;) {
        const char byte = object.data[at];

        if (byte == '"' && !wants_value) {
            at = end_of_token(object, at);
        } else if (!wants_value || byte == '{' || json_is_space(byte)) {
            wants_value = byte == ':' || (wants_value && byte != '{');
            at++;
        } else {
            *slots++ = (struct json_slot){(uint32_t)gap_start, (uint32_t)(at - gap_start)};
            gap_start = at = end_of_token(object, at);
            wants_value = false;
        }
    }
    *slots = (struct json_slot){(uint32_t)gap_start, (uint32_t)(object.size - gap_start)};
}

int json_template_learn(struct json_template *template, struct slice object,
                        const struct json_slot *values, size_t count, size_t width)
{
    if (memchr(object.data, '\\', object.size))
        return 0;
    template->count = 0;
    buffer_set(&template->text, object);
    if (!buffer_reserve(&template->text, sizeof(bytes16)) || template->text.failed ||
        memory_grow(&template->slots, &template->capacity, count + 1, sizeof *values))
        return ENOMEM;
    find_gaps(object, template->slots);
    template->count = count;
    template->is_in_order = count == width;
    for (size_t i = 0; i < count; i++) {
        template->slots[i].field = values[i].field;
        template->slots[i].may_be_null = values[i].may_be_null;
        template->is_in_order &= values[i].field == i;
    }
    return 0;
}

/* Returns the end of the gap, or NULL if the text at `at` is another. */
static ALWAYS_INLINE const char *pass_gap(const char *gap, size_t size, const char *at,
                                          const char *end)
{
    if ((ptrdiff_t)size > end - at)
        return NULL;
    for (size_t done = 0; done < size; done += sizeof(bytes16)) {
        const unsigned wanted = (1U << min(size - done, sizeof(bytes16))) - 1;

        if (matches16_bits(bytes16_load(gap + done) != bytes16_load(at + done)) & wanted)
            return NULL;
    }
    return at + size;
}

/* Copies a string's text, and returns its size; or SIZE_MAX if it is not plain. */
static ALWAYS_INLINE size_t copy_string(const char *at, const char *end, char *to, unsigned *commas)
{
    for (size_t size = 0; at + size < end; size += sizeof(bytes16)) {
        const bytes16 block = bytes16_load(at + size);
        const unsigned stops = matches16_bits((block == '"') | (block == '\\') | (block < ' ') |
                                              (block == (unsigned char)TEXT_NUL));

        bytes16_store(to + size, block);
        *commas |= matches16_bits(block == ',') & (stops ^ (stops - 1));
        if (stops) {
            size += (size_t)__builtin_ctz(stops);
            return at[size] == '"' ? size : SIZE_MAX;
        }
    }
    return SIZE_MAX;
}

/* Copies a number of up to 15 bytes with no exponent, and returns its size; or SIZE_MAX. */
static ALWAYS_INLINE size_t copy_number(const char *at, char *to)
{
    const bytes16 block = bytes16_load(at);
    const unsigned others = ~matches16_bits(block - '0' <= 9);
    const size_t sign = at[0] == '-';
    const size_t whole = (size_t)__builtin_ctz(others >> sign);
    const size_t has_point = at[sign + whole] == '.';
    const size_t fraction = has_point ? (size_t)__builtin_ctz(others >> (sign + whole + 1)) : 0;
    const size_t size = sign + whole + has_point + fraction;

    bytes16_store(to, block);
    return !whole || (whole > 1 && at[sign] == '0') || (has_point && !fraction) ||
                   size >= sizeof block
               ? SIZE_MAX
               : size;
}

/* Copies true or false, and returns its size; or SIZE_MAX. */
static size_t copy_boolean(const char *at, char *to)
{
    bytes16_store(to, bytes16_load(at));
    return memcmp(at, "true", 4) == 0 ? 4 : memcmp(at, "false", 5) == 0 ? 5 : SIZE_MAX;
}

bool json_template_match(const struct json_template *template, struct slice object,
                         struct json_match *match)
{
    const struct json_slot *last = template->slots + template->count;
    const char *const gaps = template->text.data;
    const char *const end = object.data + object.size;
    const struct json_match out = *match;
    const char *at = object.data;
    char *to = out.text;
    unsigned commas = 0;

    for (const struct json_slot *slot = template->slots; slot < last; slot++) {
        uint64_t typed = 0;
        size_t size = 0;
        size_t around = 0; /* the bytes of the value that are not copied */

        at = pass_gap(gaps + slot->gap_start, slot->gap_size, at, end);
        if (!at)
            return false;
        if (*at == '"') {
            size = copy_string(at + 1, end, to, &commas);
            around = 2;
        } else if (*at <= '9') {
            size = copy_number(at, to);
            typed = out.row_bit;
        } else if (slot->may_be_null && memcmp(at, "null", 4) == 0) {
            around = 4;
        } else {
            size = copy_boolean(at, to);
        }
        if (size == SIZE_MAX || (ptrdiff_t)(size + around) >= end - at)
            return false;
        out.fields[slot->field * out.stride] = (struct slice){to, size};
        out.typed[slot->field] = (out.typed[slot->field] & ~out.row_bit) | typed;
        at += size + around;
        to += size;
        *to++ = ',';
    }
    match->text = to;
    match->has_comma = commas != 0;
    return pass_gap(gaps + last->gap_start, last->gap_size, at, end) == end;
}
