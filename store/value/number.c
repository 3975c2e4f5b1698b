#include "value/number.h"

#include "base/memory.h"

enum {
    BIGINT_DIGITS = 19,
    DOUBLE_WHOLE_DIGITS = 309,
    /* Any larger exponent is out of range, even if a whole record of zeros offsets it. */
    EXPONENT_MAX = 100000000,
    /* Spreadsheets round ids to 1.23457E+11 from twelve digits, or nine in a narrow column. */
    ALWAYS_CUT_DIGITS = 12,
    SOMETIMES_CUT_DIGITS = 9,
};

#define MINUS_SIGN "\xE2\x88\x92"

/* A number, and how it was written. */
struct parsed_number {
    struct exact_digits value; /* its count may be more than `storage` holds */
    char storage[DECIMAL_PRECISION_MAX];
    long trailing_zeros; /* written after the last of `digits` */
    bool has_exponent;
    size_t separators; /* between groups of digits */
    char separator;    /* their first byte */
};

static bool take(struct slice *rest, const char *prefix)
{
    if (!slice_starts_with(*rest, prefix))
        return false;
    *rest = slice_after(*rest, strlen(prefix));
    return true;
}

static void add_digit(struct parsed_number *number, char digit)
{
    if (number->value.count < DECIMAL_PRECISION_MAX)
        number->storage[number->value.count] = digit;
    number->value.count++;
}

/* Returns how many digits it took. */
static size_t take_digits(struct slice *rest, struct parsed_number *number, bool whole)
{
    size_t count = digits_count(*rest);

    for (size_t i = 0; i < count; i++) {
        char digit = rest->data[i];

        if (digit == '0' && number->value.count == 0) {
            number->value.point -= !whole;
            continue;
        }
        number->value.point += whole;
        if (digit == '0') {
            number->trailing_zeros++;
            continue;
        }
        for (; number->trailing_zeros; number->trailing_zeros--)
            add_digit(number, '0');
        add_digit(number, digit);
    }
    *rest = slice_after(*rest, count);
    return count;
}

/* The separator of thousands that `rest` starts with, or NULL. */
static const char *find_separator(struct slice rest, char mark)
{
    /* The last three are a no-break space, a narrow one, and a curled apostrophe. */
    static const char *const separators[] = {
        ",", ".", " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99",
    };

    if (rest.size == 0 || rest.data[0] == mark)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        if (slice_starts_with(rest, separators[i]))
            return separators[i];
    }
    return NULL;
}

/* Takes the digit groups after the first, as in 1,234,567 or the Indian 12,34,567. */
static bool take_groups(struct slice *rest, struct parsed_number *number, char mark, size_t first)
{
    const char *separator = find_separator(*rest, mark);
    size_t inner = 0;
    size_t last = 0;

    if (!separator)
        return true;
    if (first == 0 || first > 3 || number->value.point != (long)first)
        return false;
    number->separator = separator[0];
    for (; take(rest, separator); number->separators++) {
        if (number->separators == 1)
            inner = last;
        if (last != inner)
            return false;
        last = take_digits(rest, number, true);
    }
    return last == 3 && (number->separators == 1 || inner == 3 ||
                         (inner == 2 && first <= 2 && *separator == ','));
}

static bool take_exponent(struct slice *rest, struct parsed_number *number)
{
    long exponent = 0;

    if (!take(rest, "e") && !take(rest, "E"))
        return true;
    bool negative = !take(rest, "+") && take(rest, "-");
    size_t count = digits_count(*rest);

    for (size_t i = 0; i < count && exponent < EXPONENT_MAX; i++)
        exponent = exponent * 10 + (rest->data[i] - '0');
    *rest = slice_after(*rest, count);
    number->value.point += negative ? -exponent : exponent;
    number->has_exponent = true;
    return count > 0 && number->separators == 0;
}

/* Takes the sign from -1, from 1- as in ledgers, or from (1) as in accounts. True if negative. */
static bool take_sign(struct slice *rest)
{
    bool negative = take(rest, "-") || take(rest, MINUS_SIGN);

    if (negative || take(rest, "+"))
        return negative;
    negative = slice_ends_with(*rest, "-") || (slice_ends_with(*rest, ")") && take(rest, "("));
    if (negative || slice_ends_with(*rest, "+"))
        rest->size--;
    return negative;
}

static bool read_number(struct slice rest, char mark, struct parsed_number *number)
{
    number->value = (struct exact_digits){.digits = number->storage};
    number->trailing_zeros = 0;
    number->has_exponent = false;
    number->separators = 0;
    number->separator = 0;
    number->value.negative = take_sign(&rest);

    size_t digits = take_digits(&rest, number, true);

    if (!take_groups(&rest, number, mark, digits))
        return false;
    if (rest.size && rest.data[0] == mark) {
        rest = slice_after(rest, 1);
        digits += take_digits(&rest, number, false);
    }
    if (digits == 0 || !take_exponent(&rest, number))
        return false;
    if (number->value.count == 0) {
        number->value.negative = false;
        number->value.point = 0;
    }
    return rest.size == 0;
}

static long whole_digits(const struct exact_digits *number)
{
    return number->point > 0 ? number->point : 0;
}

static long fraction_digits(const struct exact_digits *number)
{
    return number->count > number->point ? number->count - number->point : 0;
}

static char digit_at(const struct exact_digits *number, long place)
{
    return (char)(place >= 0 && place < number->count ? number->digits[place] : '0');
}

struct slice number_spell(const struct exact_digits *number, unsigned scale,
                          char out[static VALUE_MAX])
{
    long places = fraction_digits(number) > (long)scale ? fraction_digits(number) : (long)scale;
    char *at = out;

    if (whole_digits(number) + places > DECIMAL_PRECISION_MAX)
        return slice_of("");
    if (number->negative)
        *at++ = '-';
    if (number->point <= 0)
        *at++ = '0';
    for (long place = 0; place < number->point; place++)
        *at++ = digit_at(number, place);
    if (places)
        *at++ = '.';
    for (long place = 0; place < places; place++)
        *at++ = digit_at(number, number->point + place);
    return (struct slice){out, (size_t)(at - out)};
}

struct slice number_shift(struct slice clean, long places, char out[static VALUE_MAX])
{
    struct parsed_number number;

    if (!read_number(clean, '.', &number))
        return slice_of("");
    number.value.point += number.value.count ? places : 0;
    return number_spell(&number.value, 0, out);
}

/* Whether an exponent stands in for the last digits of a long whole number. */
static bool looks_rounded(const struct parsed_number *number)
{
    long written = number->value.count + number->trailing_zeros;

    return number->has_exponent && written < number->value.point &&
           number->value.point >= (written > 1 ? SOMETIMES_CUT_DIGITS : ALWAYS_CUT_DIGITS);
}

static bool fits_bigint(const struct parsed_number *number)
{
    uint64_t magnitude = 0;

    if (number->value.point > BIGINT_DIGITS)
        return false;
    for (long place = 0; place < number->value.point; place++)
        magnitude = magnitude * 10 + (uint64_t)(digit_at(&number->value, place) - '0');
    return magnitude <= (uint64_t)INT64_MAX + number->value.negative;
}

static const char *check_fit(struct type type, const struct parsed_number *number)
{
    bool is_whole = type_is_whole_number(type);

    if (is_whole && fraction_digits(&number->value))
        return "is not a whole number, and nothing is rounded; declare the column as decimal";
    if (is_whole && looks_rounded(number))
        return "looks rounded by a spreadsheet; export the column with all of its digits";
    if (type.kind == TYPE_BIGINT && !fits_bigint(number))
        return "is out of range for a bigint; declare the column as decimal or text";
    if (type.kind == TYPE_DOUBLE && whole_digits(&number->value) > DOUBLE_WHOLE_DIGITS)
        return "is out of range for a double";
    if (type.precision && fraction_digits(&number->value) > (long)type.scale)
        return "has more decimal places than the column's scale, and nothing is rounded";
    if (type.precision && whole_digits(&number->value) > (long)(type.precision - type.scale))
        return "has more digits before the point than the column's precision leaves room for";
    if (whole_digits(&number->value) + fraction_digits(&number->value) > DECIMAL_PRECISION_MAX)
        return "has more than 1000 digits when written out";
    return NULL;
}

static bool has_unit(struct slice raw)
{
    /* After the ASCII ones: the euro, pound and yen signs. */
    static const char *const units[] = {"$", "%", "\xE2\x82\xAC", "\xC2\xA3", "\xC2\xA5"};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (memmem(raw.data, raw.size, units[i], strlen(units[i])))
            return true;
    }
    return false;
}

static bool is_word_for_no_number(struct slice raw)
{
    static const char *const words[] = {"nan", "inf", "infinity", "na", "n/a", "#n/a", "none", ""};

    take_sign(&raw);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (slice_equal_any_case(raw, slice_of(words[i])))
            return true;
    }
    return false;
}

static const char *explain_unreadable(enum type_kind kind, char mark, struct slice raw)
{
    struct parsed_number other;

    if (mark != ',' && read_number(raw, ',', &other))
        return mark ? "has a decimal comma, but decimal_mark is '.'"
                    : "seems to have a decimal comma; if so, set decimal_mark = ','";
    if (mark == ',' && read_number(raw, '.', &other))
        return "has a decimal point, but decimal_mark is ','";
    if (has_unit(raw))
        return "is not a bare number; remove its currency or percent sign, or declare the column "
               "as text";
    if (is_word_for_no_number(raw))
        return "is not a number; if it means empty, list it in the null option";
    if (kind == TYPE_BIGINT)
        return "is not a bigint";
    return kind == TYPE_DOUBLE ? "is not a double" : "is not a decimal";
}

const char *number_clean(struct type type, char decimal_mark, struct slice raw,
                         char scratch[static VALUE_MAX], struct slice *clean)
{
    struct parsed_number number;

    if (!read_number(raw, decimal_mark == ',' ? ',' : '.', &number))
        return explain_unreadable(type.kind, decimal_mark, raw);
    if (!decimal_mark && number.separators == 1 && number.separator == ',' &&
        !memchr(raw.data, '.', raw.size))
        return "could have a decimal comma or a thousands separator; set decimal_mark to ',' or "
               "'.'";

    const char *cause = check_fit(type, &number);

    if (!cause)
        *clean = number_spell(&number.value, type.scale, scratch);
    return cause;
}

bool number_clean_bare(struct slice raw, char scratch[static VALUE_MAX], struct slice *clean)
{
    struct parsed_number number;

    if (!read_number(raw, '.', &number) || !char_is_digit(raw.data[raw.size - 1]) ||
        number.separators || looks_rounded(&number) ||
        check_fit((struct type){.kind = TYPE_DECIMAL}, &number))
        return false;
    *clean = number_spell(&number.value, 0, scratch);
    return true;
}
