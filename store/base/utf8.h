/* UTF-8 validation. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/buffer.h"

#define UTF8_BOM "\xEF\xBB\xBF"

enum {
    UTF8_CHARACTER_MAX = 4,
    CONTROL_Z = 0x1A,
};

/* How many of the leading bytes are whole UTF-8 characters other than NUL. */
size_t utf8_prefix(struct slice bytes);

/* Adds any bytes as UTF-8 text: a NUL, or a byte that is part of no character, becomes \xNN. */
void utf8_add_any(struct buffer *out, struct slice bytes);

/* How many characters valid UTF-8 has. */
static inline size_t utf8_count(struct slice text)
{
    size_t count = 0;

    for (size_t i = 0; i < text.size; i++)
        count += ((unsigned char)text.data[i] & 0xC0) != 0x80;
    return count;
}

#endif
