/* Slices: borrowed ranges of bytes, which need not end with a NUL. Also a few basic helpers. */
#ifndef BASE_SLICE_H
#define BASE_SLICE_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Keeps a slow path out of line, so that the fast path need not save registers for it. */
#define NOINLINE __attribute__((noinline))

/* Forces a fast path inline, so that its results stay in registers. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Multiplying a byte by this repeats it in all eight bytes of a word. */
#define EACH_BYTE UINT64_C(0x0101010101010101)

struct slice {
    const char *data; /* may be NULL when the size is 0 */
    size_t size;
};

static inline uint64_t min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline struct slice slice_of(const char *string)
{
    return (struct slice){string, strlen(string)};
}

/* Loads eight bytes as a big-endian number, so that numeric order matches memcmp order. */
static inline uint64_t slice_word(const char *at)
{
    uint64_t word;

    memcpy(&word, at, sizeof word);
    return be64toh(word);
}

/* Like slice_word for up to seven bytes. Only results for the same `size` are comparable. */
static inline uint64_t slice_short_word(const char *at, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)at;
    uint32_t first;
    uint32_t last;

    if (size < sizeof first)
        return size ? (uint64_t)(bytes[0] << 16 | bytes[size / 2] << 8 | bytes[size - 1]) : 0;
    memcpy(&first, at, sizeof first);
    memcpy(&last, at + size - sizeof last, sizeof last);
    return (uint64_t)be32toh(first) << 32 | be32toh(last);
}

/* An inline memcmp. Keys and sequences are short or differ early, so a call would cost more. */
static ALWAYS_INLINE int slice_compare_bytes(const char *a, const char *b, size_t size)
{
    uint64_t left = size < 8 ? slice_short_word(a, size) : slice_word(a);
    uint64_t right = size < 8 ? slice_short_word(b, size) : slice_word(b);

    if (left == right && size > 24)
        return memcmp(a, b, size);
    if (left == right && size > 16) {
        left = slice_word(a + 8);
        right = slice_word(b + 8);
    }
    if (left == right && size > 8) {
        left = slice_word(a + size - 8);
        right = slice_word(b + size - 8);
    }
    return (left > right) - (left < right);
}

static ALWAYS_INLINE bool slice_equal(struct slice a, struct slice b)
{
    return a.size == b.size && slice_compare_bytes(a.data, b.data, a.size) == 0;
}

/* Orders as bytes; a prefix comes first. */
static ALWAYS_INLINE int slice_compare(struct slice a, struct slice b)
{
    int order = slice_compare_bytes(a.data, b.data, min(a.size, b.size));

    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* How many bytes two texts have in common at their start. */
static inline size_t slice_shared_size(struct slice a, struct slice b)
{
    size_t limit = min(a.size, b.size);
    size_t size = 0;

    for (; size + 8 <= limit; size += 8) {
        uint64_t difference = slice_word(a.data + size) ^ slice_word(b.data + size);

        if (difference)
            return size + (size_t)__builtin_clzll(difference) / 8;
    }
    while (size < limit && a.data[size] == b.data[size])
        size++;
    return size;
}

/* How many bytes two slices have in common at their end. */
static inline size_t slice_shared_end_size(struct slice a, struct slice b)
{
    size_t limit = min(a.size, b.size);
    size_t size = 0;

    while (size < limit && a.data[a.size - size - 1] == b.data[b.size - size - 1])
        size++;
    return size;
}

/* Copies `text` to `at` and returns the end of the copy. Short copies avoid calling memcpy. */
static ALWAYS_INLINE char *slice_put(char *at, struct slice text)
{
    enum {
        WORD = 8,
        VECTOR = 16
    };

    if (text.size > 2 * VECTOR) {
        memcpy(at, text.data, text.size);
    } else if (text.size >= VECTOR) {
        memcpy(at, text.data, VECTOR);
        memcpy(at + text.size - VECTOR, text.data + text.size - VECTOR, VECTOR);
    } else if (text.size >= WORD) {
        memcpy(at, text.data, WORD);
        memcpy(at + text.size - WORD, text.data + text.size - WORD, WORD);
    } else if (text.size >= WORD / 2) {
        memcpy(at, text.data, WORD / 2);
        memcpy(at + text.size - WORD / 2, text.data + text.size - WORD / 2, WORD / 2);
    } else if (text.size) {
        at[0] = text.data[0];
        at[text.size / 2] = text.data[text.size / 2];
        at[text.size - 1] = text.data[text.size - 1];
    }
    return at + text.size;
}

/* What follows the first `count` bytes. */
static inline struct slice slice_after(struct slice text, size_t count)
{
    return count ? (struct slice){text.data + count, text.size - count} : text;
}

/* Without the spaces and tabs around it. */
static inline struct slice slice_trim(struct slice text)
{
    while (text.size && (text.data[0] == ' ' || text.data[0] == '\t'))
        text = slice_after(text, 1);
    while (text.size && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t'))
        text.size--;
    return text;
}

/* ASCII only, so that no result depends on the locale. */
static inline char char_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool char_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool slice_equal_any_case(struct slice a, struct slice b);
bool slice_starts_with(struct slice text, const char *prefix);
bool slice_ends_with(struct slice text, const char *suffix);
bool slice_ends_with_any_case(struct slice text, const char *suffix);

/* Takes the first of several items, and the separator after it, off a list. */
struct slice slice_take_item(struct slice *list, char separator);

/* Reads plain decimal digits. False for anything else, and on overflow. */
bool slice_to_number(struct slice text, uint64_t *number);

/* Truncates `text` to at most `limit` bytes, without splitting a UTF-8 character. */
struct slice slice_clip(struct slice text, size_t limit);

/* The length of the UTF-8 character that `text` starts with; 0 if it starts with none. */
size_t slice_character_size(struct slice text);

/*
 * Untrusted text made safe for a message: truncated with "..." if long, and with control characters
 * and invalid UTF-8 escaped as \n, \xNN and so on. It is returned by value, so it can be used as an
 * argument: printf("%s", slice_escape(value).string).
 */
struct escaped {
    char string[264];
};
struct escaped slice_escape(struct slice text);

/* Spells the first character of `text` as slice_escape would. Returns the bytes of `text` used. */
size_t slice_escape_character(struct slice text, char spelled[static 8]);

#endif
