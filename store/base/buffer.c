#include "base/buffer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"

void buffer_release(struct buffer *buffer)
{
    memory_free(buffer->data);
    *buffer = (struct buffer){0};
}

int buffer_status(const struct buffer *buffer)
{
    return buffer->failed ? error_set(ENOMEM, "out of memory") : 0;
}

char *buffer_grow(struct buffer *buffer, size_t room)
{
    enum {
        SLACK = 64
    };

    if (memory_grow(&buffer->data, &buffer->capacity, buffer->size + room + SLACK, 1)) {
        buffer->failed = true;
        return NULL;
    }
    return buffer->data + buffer->size;
}

void buffer_add_number(struct buffer *buffer, uint64_t number)
{
    size_t digits = number_digits(number);
    char *end = buffer_reserve(buffer, digits);

    if (!end)
        return;
    buffer->size += digits;
    for (; digits; number /= 10)
        end[--digits] = (char)('0' + number % 10);
}

void buffer_add_repeated(struct buffer *buffer, char c, size_t count)
{
    char *end = count ? buffer_reserve(buffer, count) : NULL;

    if (end) {
        memset(end, c, count);
        buffer->size += count;
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *end = buffer_reserve(buffer, size + 1);
    if (!end)
        return;
    va_start(arguments, format);
    vsnprintf(end, size + 1, format, arguments);
    va_end(arguments);
    buffer->size += size;
}

void buffer_add_escaped(struct buffer *buffer, struct slice text)
{
    char spelled[8];

    while (text.size) {
        text = slice_after(text, slice_escape_character(text, spelled));
        buffer_add_string(buffer, spelled);
    }
}

const char *buffer_string(struct buffer *buffer)
{
    char *end = buffer_reserve(buffer, 1);

    if (!end || buffer->failed)
        return "";
    *end = '\0';
    return buffer->data;
}
