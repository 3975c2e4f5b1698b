/* Numbers as people and databases write them, read exactly: no floating point is involved. */
#ifndef SCHEMA_NUMBER_H
#define SCHEMA_NUMBER_H

#include "schema/value.h"

enum {
    /* A whole number with no more digits than this is a bigint, whatever they are. */
    NUMBER_SAFE_DIGITS = 18,
};

/* The parts of a number like -12.50. */
struct plain_number {
    bool negative;
    struct text whole;
    struct text fraction;
};

/* The value is 0.DIGITS times ten to the power of `point`. Zero has no digits. */
struct exact_digits {
    bool negative;
    const char *digits; /* neither the first nor the last is 0 */
    long count;
    long point;
};

static inline size_t number_count_digits(struct text text)
{
    size_t count = 0;

    while (count < text.size && char_is_digit(text.data[count]))
        count++;
    return count;
}

/*
 * Splits a number that has nothing but an optional minus, digits with no needless zero in front,
 * and optionally a point and more digits. False for any other text.
 */
static inline bool number_split_plain(struct text text, struct plain_number *number)
{
    number->negative = text.size && text.data[0] == '-';
    text = text_after(text, number->negative);
    number->whole = (struct text){text.data, number_count_digits(text)};
    if (number->whole.size == 0 || (number->whole.size > 1 && text.data[0] == '0'))
        return false;
    text = text_after(text, number->whole.size);
    number->fraction = text;
    if (text.size == 0)
        return true;
    number->fraction = text_after(text, 1);
    return text.data[0] == '.' && number->fraction.size &&
           number_count_digits(number->fraction) == number->fraction.size;
}

/* The stored spelling, with at least `scale` decimal places; "" if it would not fit in `out`. */
struct text number_spell(const struct exact_digits *number, unsigned scale,
                         char out[static VALUE_MAX]);

/* value_clean for bigint, decimal and double, in any of their spellings. */
const char *number_clean(struct type type, char decimal_mark, struct text raw,
                         char scratch[static VALUE_MAX], struct text *clean);

/* The same for a number with no separators or brackets, as a plain decimal. False if it is none. */
bool number_clean_bare(struct text raw, char scratch[static VALUE_MAX], struct text *clean);

#endif
