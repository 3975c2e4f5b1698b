/*
 * Parsing of decimal digits, eight at a time in a 64-bit word. A loop over single digits ends at an
 * unpredictable branch, which costs more than the arithmetic does.
 *
 * A word holds one digit's value in each byte. The last digit is in the top byte, and the bytes
 * before the first digit are 0.
 */
#ifndef VALUE_DIGITS_H
#define VALUE_DIGITS_H

#include <endian.h>

#include "base/slice.h"

enum {
    DIGITS_PER_WORD = 8,
};

/* How many digits `text` starts with. */
static inline size_t digits_count(struct slice text)
{
    size_t count = 0;

    while (count < text.size && char_is_digit(text.data[count]))
        count++;
    return count;
}

/* Loads 1 to 8 characters as a word of digits, without reading beyond them. */
static ALWAYS_INLINE uint64_t digits_load(const char *at, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)at;
    uint64_t word = 0;

    if (size >= 4) {
        uint32_t first;
        uint32_t last;

        memcpy(&first, at, 4);
        memcpy(&last, at + size - 4, 4);
        word = le32toh(first) | (uint64_t)le32toh(last) << 8 * (size - 4);
    } else {
        word = bytes[0] | bytes[size / 2] << 8 * (size / 2) | bytes[size - 1] << 8 * (size - 1);
    }
    return (word ^ EACH_BYTE * '0') << 8 * (DIGITS_PER_WORD - size);
}

/* Returns a mask with the top bit set in each byte of `word` that is not a digit. */
static inline uint64_t digits_find_others(uint64_t word)
{
    const uint64_t low_bits = EACH_BYTE * 0x7F;

    return (word | ((word & low_bits) + EACH_BYTE * (0x7F - 9))) & ~low_bits;
}

/* Returns the position of the last non-digit, counting from 1, or 0 if there is none. */
static ALWAYS_INLINE size_t digits_last_stray(struct slice text)
{
    size_t end = text.size;
    uint64_t strays = 0;

    for (; end > DIGITS_PER_WORD; end -= DIGITS_PER_WORD) {
        strays =
            digits_find_others(digits_load(text.data + end - DIGITS_PER_WORD, DIGITS_PER_WORD));
        if (strays)
            break;
    }
    if (!strays && end)
        strays = digits_find_others(digits_load(text.data, end));
    return strays ? end - (size_t)__builtin_clzll(strays) / 8 : 0;
}

static ALWAYS_INLINE bool digits_only(struct slice text)
{
    if (text.size - 1 < DIGITS_PER_WORD)
        return digits_find_others(digits_load(text.data, text.size)) == 0;
    return text.size && digits_last_stray(text) == 0;
}

/* The four pairs of digits in a word, as a number from 0 to 99 in every other byte. */
static inline uint64_t digits_pairs(uint64_t word)
{
    return (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
}

static inline uint64_t digits_word_value(uint64_t word)
{
    uint64_t pairs = digits_pairs(word);
    uint64_t fours = (pairs * 100 + (pairs >> 16)) & UINT64_C(0x0000FFFF0000FFFF);

    return (fours * 10000 + (fours >> 32)) & UINT32_MAX;
}

/* The value of 1 to 19 digits. */
static inline uint64_t digits_value(struct slice digits)
{
    size_t head = (digits.size - 1) % DIGITS_PER_WORD + 1;
    uint64_t value = digits_word_value(digits_load(digits.data, head));

    for (size_t i = head; i < digits.size; i += DIGITS_PER_WORD)
        value =
            value * 100000000 + digits_word_value(digits_load(digits.data + i, DIGITS_PER_WORD));
    return value;
}

#endif
