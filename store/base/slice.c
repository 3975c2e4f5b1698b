#include "base/slice.h"

#include <stdio.h>

bool slice_equal_any_case(struct slice a, struct slice b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++) {
        if (char_lower(a.data[i]) != char_lower(b.data[i]))
            return false;
    }
    return true;
}

bool slice_starts_with(struct slice text, const char *prefix)
{
    size_t size = strlen(prefix);

    return text.size >= size && slice_equal((struct slice){text.data, size}, slice_of(prefix));
}

bool slice_ends_with(struct slice text, const char *suffix)
{
    size_t size = strlen(suffix);

    return text.size >= size && slice_equal(slice_after(text, text.size - size), slice_of(suffix));
}

bool slice_ends_with_any_case(struct slice text, const char *suffix)
{
    const struct slice wanted = slice_of(suffix);

    return text.size >= wanted.size &&
           slice_equal_any_case(slice_after(text, text.size - wanted.size), wanted);
}

struct slice slice_take_item(struct slice *list, char separator)
{
    const char *end = list->size ? memchr(list->data, separator, list->size) : NULL;
    struct slice item = {list->data, end ? (size_t)(end - list->data) : list->size};

    *list = slice_after(*list, item.size + (end != NULL));
    return item;
}

bool slice_to_number(struct slice text, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!char_is_digit(text.data[i]) || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, text.data[i] - '0', number))
            return false;
    }
    return text.size > 0;
}

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

struct slice slice_clip(struct slice text, size_t limit)
{
    if (text.size <= limit)
        return text;
    while (limit && is_continuation(text.data[limit]))
        limit--;
    return (struct slice){text.data, limit};
}

size_t slice_character_size(struct slice text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;

    if (text.size == 0)
        return 0;
    if (bytes[0] < 0x80)
        return 1;

    size_t size = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || text.size < size)
        return 0;
    for (size_t i = 1; i < size; i++) {
        if (!is_continuation(text.data[i]))
            return 0;
    }

    bool overlong = (bytes[0] == 0xE0 && bytes[1] < 0xA0) || (bytes[0] == 0xF0 && bytes[1] < 0x90);
    bool surrogate = bytes[0] == 0xED && bytes[1] >= 0xA0;
    bool too_high = bytes[0] == 0xF4 && bytes[1] >= 0x90;
    return overlong || surrogate || too_high ? 0 : size;
}

size_t slice_escape_character(struct slice text, char spelled[static 8])
{
    unsigned char first = (unsigned char)text.data[0];
    size_t size = slice_character_size(text);

    if (first == '\n' || first == '\r' || first == '\t') {
        snprintf(spelled, 8, "\\%c", first == '\n' ? 'n' : first == '\r' ? 'r' : 't');
        return 1;
    }
    if (size == 0 || first < ' ' || first == 0x7F) {
        snprintf(spelled, 8, "\\x%02x", first);
        return 1;
    }
    /* U+0080 to U+009F are the C1 control characters, which terminals also act on. */
    if (first == 0xC2 && (unsigned char)text.data[1] < 0xA0) {
        snprintf(spelled, 8, "\\u%04x", (unsigned char)text.data[1]);
        return 2;
    }
    /* U+202A to U+202E and U+2066 to U+2069 make the text after them run in another direction. */
    const unsigned code = first == 0xE2 ? 0x2000U | ((unsigned char)text.data[1] & 0x3FU) << 6 |
                                              ((unsigned char)text.data[2] & 0x3FU)
                                        : 0;
    if ((code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069)) {
        snprintf(spelled, 8, "\\u%04x", code);
        return size;
    }
    memcpy(spelled, text.data, size);
    spelled[size] = '\0';
    return size;
}

struct escaped slice_escape(struct slice text)
{
    enum {
        ESCAPED_MAX = 200
    };
    struct escaped escaped = {""};
    size_t size = 0;

    while (text.size && size < ESCAPED_MAX) {
        text = slice_after(text, slice_escape_character(text, escaped.string + size));
        size += strlen(escaped.string + size);
    }
    if (text.size)
        memcpy(escaped.string + size, "...", sizeof "...");
    return escaped;
}
