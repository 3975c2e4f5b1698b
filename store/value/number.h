/* Numbers as people and databases write them, read exactly: no floating point is involved. */
#ifndef VALUE_NUMBER_H
#define VALUE_NUMBER_H

#include "value/digits.h"
#include "value/type.h"

enum {
    /* Every whole number of up to this many digits fits in a bigint. */
    NUMBER_SAFE_DIGITS = 18,
};

/* The parts of a number like -12.50. */
struct plain_number {
    bool negative;
    struct slice whole;
    struct slice fraction;
};

/* The value is 0.DIGITS times ten to the power of `point`. Zero has no digits. */
struct exact_digits {
    bool negative;
    const char *digits; /* neither the first nor the last is 0 */
    long count;
    long point;
};

/*
 * Splits a number that has nothing but an optional minus, digits with no needless zero in front,
 * and optionally a point and more digits. False for any other text.
 */
static ALWAYS_INLINE bool number_split_plain(struct slice text, struct plain_number *number)
{
    number->negative = text.size && text.data[0] == '-';
    text = slice_after(text, number->negative);

    size_t point = digits_last_stray(text);

    number->whole = (struct slice){text.data, point ? point - 1 : text.size};
    number->fraction = slice_after(text, point ? point : text.size);
    if (point && (text.data[point - 1] != '.' || point == text.size || !digits_only(number->whole)))
        return false;
    return number->whole.size == 1 || (text.size && text.data[0] != '0');
}

/* Whether this is a non-negative bigint in its stored spelling, the most common kind of value. */
static ALWAYS_INLINE bool number_is_natural(struct slice text)
{
    return text.size <= NUMBER_SAFE_DIGITS && digits_only(text) &&
           (text.data[0] != '0' || text.size == 1);
}

/* Whether `text`, which must not be empty, is an unsigned plain number of at most 8 bytes. */
static ALWAYS_INLINE bool number_is_short(struct slice text)
{
    if (text.size > DIGITS_PER_WORD)
        return false;

    uint64_t strays = digits_find_others(digits_load(text.data, text.size));
    size_t point = strays ? text.size - 1 - (size_t)__builtin_clzll(strays) / 8 : text.size;
    if (strays && ((strays & (strays - 1)) || text.data[point] != '.' || point + 1 == text.size))
        return false;
    return point == 1 || (point && text.data[0] != '0');
}

/* The stored spelling, with at least `scale` decimal places; "" if it would not fit in `out`. */
struct slice number_spell(const struct exact_digits *number, unsigned scale,
                          char out[static VALUE_MAX]);

/* A number in its stored spelling, times ten to the power of `places`; "" if that is too long. */
struct slice number_shift(struct slice clean, long places, char out[static VALUE_MAX]);

/* value_clean for bigint, decimal and double, in any of their spellings. */
const char *number_clean(struct type type, char decimal_mark, struct slice raw,
                         char scratch[static VALUE_MAX], struct slice *clean);

/* Cleans a number that has no separators or brackets as a decimal. False for any other text. */
bool number_clean_bare(struct slice raw, char scratch[static VALUE_MAX], struct slice *clean);

#endif
