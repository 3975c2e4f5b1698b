#include "format/fixed/number.h"

#include "value/overpunch.h"

struct number {
    char digits[FIXED_DIGITS_MAX + 2];
    size_t count;
    bool negative;
};

static bool add_digit(struct number *number, unsigned digit)
{
    number->digits[number->count++] = (char)('0' + digit);
    return digit <= 9;
}

/* The last half byte of a packed number, or the first of an EBCDIC digit that has the sign. */
static bool take_sign_code(struct number *number, unsigned code)
{
    number->negative = code == 0xB || code == 0xD;
    return code > 9;
}

static bool add_signed_digit(struct number *number, const struct code_page *page,
                             unsigned char byte)
{
    if (page->is_ebcdic)
        return take_sign_code(number, byte >> 4) && add_digit(number, byte & 0xF);
    if (char_is_digit((char)byte))
        return add_digit(number, byte & 0xF);
    return add_digit(number, (unsigned)overpunch_read((char)byte, &number->negative));
}

static bool read_zoned(const struct fixed_field *field, const struct code_page *page,
                       const unsigned char *bytes, struct number *number)
{
    const size_t sign_place = !field->is_signed   ? SIZE_MAX
                              : field->sign_leads ? 0
                                                  : field->size - 1;
    bool is_good = true;

    for (size_t i = 0; i < field->size; i++) {
        const char character = page->ascii[bytes[i]];

        if (i != sign_place) {
            is_good &= add_digit(number, (unsigned)(character - '0'));
        } else if (field->sign_is_separate) {
            number->negative = character == '-';
            is_good &= character == '-' || character == '+';
        } else {
            is_good &= add_signed_digit(number, page, bytes[i]);
        }
    }
    return is_good;
}

static bool read_packed(const struct fixed_field *field, const unsigned char *bytes,
                        struct number *number)
{
    const size_t last = field->size - 1;
    /* An even number of digits leaves the first half byte spare. */
    bool is_good = field->digits % 2 ? add_digit(number, bytes[0] >> 4) : bytes[0] >> 4 == 0;

    for (size_t i = 0; i < last; i++) {
        is_good &= add_digit(number, bytes[i] & 0xF);
        is_good &= add_digit(number, bytes[i + 1] >> 4);
    }
    return is_good && take_sign_code(number, bytes[last] & 0xF) &&
           (field->is_signed || !number->negative);
}

/* It may have more digits than its picture, since compilers can be told not to truncate. */
static void read_binary(const struct fixed_field *field, const unsigned char *bytes,
                        struct number *number)
{
    number->negative = field->is_signed && bytes[0] >> 7;

    uint64_t value = number->negative ? UINT64_MAX : 0;
    for (size_t i = 0; i < field->size; i++)
        value = value << 8 | bytes[i];
    if (number->negative)
        value = 0 - value;
    number->count = max(field->digits, number_digits(value));
    for (size_t i = number->count; i > 0; value /= 10)
        number->digits[--i] = (char)('0' + value % 10);
}

static bool read_edited(const struct fixed_field *field, const struct code_page *page,
                        const unsigned char *bytes, struct number *number)
{
    bool has_digit = false;

    for (size_t i = 0; i < field->size; i++) {
        const char character = page->ascii[bytes[i]];
        const char wanted = field->picture[i];
        const bool is_sign = character == '-' || character == '+';
        /* In place of leading zeros come spaces or stars, and a sign or currency sign that floats.
         */
        const bool is_filling = !has_digit && (character == ' ' || character == '*' ||
                                               character == '$' || (is_sign && field->is_signed));

        if (wanted == '9' && char_is_digit(character))
            has_digit = true;
        else if (!is_filling && (wanted == '9' || character != wanted) &&
                 !(strchr("+-CRDB", wanted) &&
                   (character == ' ' || (is_sign && strchr("+-", wanted)))))
            return false;
        if (wanted == '9')
            add_digit(number, has_digit ? (unsigned)(character - '0') : 0);
        number->negative |= character == '-' || character == 'C' || character == 'D';
    }
    return true;
}

static char *spell(const struct fixed_field *field, const struct number *number, char *to)
{
    const size_t places = field->scale > 0 ? (size_t)field->scale : 0;
    const size_t whole = number->count - min(number->count, places);
    size_t zeros = 0;

    while (zeros < number->count && number->digits[zeros] == '0')
        zeros++;
    if (number->negative && zeros < number->count)
        *to++ = '-';

    const size_t first = field->keeps_zeros ? 0 : min(zeros, whole);
    if (first == whole)
        *to++ = '0';
    to = slice_put(to, (struct slice){number->digits + first, whole - first});
    for (int32_t i = field->scale; i < 0 && first < whole; i++)
        *to++ = '0';
    if (!places)
        return to;
    *to++ = '.';
    for (size_t i = number->count; i < places; i++)
        *to++ = '0';
    return slice_put(to, (struct slice){number->digits + whole, number->count - whole});
}

static bool is_filled_with(const unsigned char *bytes, size_t size, unsigned char filler)
{
    while (size && bytes[size - 1] == filler)
        size--;
    return size == 0;
}

char *fixed_number_decode(const struct fixed_field *field, const struct code_page *page,
                          const unsigned char *bytes, char *to)
{
    const bool is_spaces = is_filled_with(bytes, field->size, (unsigned char)page->space);
    struct number number;

    number.count = 0;
    number.negative = false;
    if (field->usage == USAGE_BINARY) {
        /* NULs are zero. Spaces are a number too, unless that is too long for the picture. */
        read_binary(field, bytes, &number);
        return is_spaces && number.count > field->digits ? to : spell(field, &number, to);
    }
    if (is_spaces || is_filled_with(bytes, field->size, 0))
        return to;

    const bool is_good = field->usage == USAGE_ZONED    ? read_zoned(field, page, bytes, &number)
                         : field->usage == USAGE_PACKED ? read_packed(field, bytes, &number)
                                                        : read_edited(field, page, bytes, &number);
    return is_good ? spell(field, &number, to) : NULL;
}
