/*
 * A growable byte buffer. Initialize it with {0}.
 *
 * Running out of memory is sticky: the addition is dropped and buffer_status reports it, so a
 * caller may add many things and check once, before it uses the contents.
 */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdint.h>

#include "base/slice.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_release(struct buffer *buffer);

/* 0, or ENOMEM if anything was dropped since the buffer was started or released. */
int buffer_status(const struct buffer *buffer);

char *buffer_grow(struct buffer *buffer, size_t room);

/* Returns `room` writable bytes past the end, or NULL. The caller adds what it uses to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t room)
{
    if (buffer->data && buffer->capacity - buffer->size >= room)
        return buffer->data + buffer->size;
    return buffer_grow(buffer, room);
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    char *end = size ? buffer_reserve(buffer, size) : NULL;

    if (end) {
        memcpy(end, data, size);
        buffer->size += size;
    }
}

static inline void buffer_add_slice(struct buffer *buffer, struct slice text)
{
    buffer_add(buffer, text.data, text.size);
}

static inline void buffer_add_string(struct buffer *buffer, const char *string)
{
    buffer_add(buffer, string, strlen(string));
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    buffer_add(buffer, &c, 1);
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return (struct slice){buffer->data, buffer->size};
}

/* Replaces the contents. `text` must not lie inside the buffer. */
static inline void buffer_set(struct buffer *buffer, struct slice text)
{
    buffer->size = 0;
    buffer_add_slice(buffer, text);
}

/* Removes the first `count` bytes. */
static inline void buffer_drop(struct buffer *buffer, size_t count)
{
    buffer->size -= count;
    if (count && buffer->size)
        memmove(buffer->data, buffer->data + count, buffer->size);
}

/* How many digits buffer_add_number writes. */
static inline size_t number_digits(uint64_t number)
{
    static const uint64_t powers[] = {
        0,
        10,
        100,
        1000,
        10000,
        100000,
        1000000,
        10000000,
        100000000,
        1000000000,
        10000000000,
        100000000000,
        1000000000000,
        10000000000000,
        100000000000000,
        1000000000000000,
        10000000000000000,
        100000000000000000,
        1000000000000000000,
        UINT64_C(10000000000000000000),
    };
    /* 1233 / 4096 approximates log10(2), so this is the answer or one less. */
    size_t digits = (size_t)(64 - __builtin_clzll(number | 1)) * 1233 / 4096;

    return digits + (number >= powers[digits]);
}

void buffer_add_number(struct buffer *buffer, uint64_t number);
void buffer_add_repeated(struct buffer *buffer, char c, size_t count);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds untrusted text with the escapes of slice_escape, but never truncates it. */
void buffer_add_escaped(struct buffer *buffer, struct slice text);

/* The contents with a NUL after them, or "" if memory ran out. */
const char *buffer_string(struct buffer *buffer);

/* Makes way for one more clause of a message, and returns the buffer. */
static inline struct buffer *buffer_start_clause(struct buffer *message)
{
    if (message->size)
        buffer_add_string(message, "; ");
    return message;
}

#endif
