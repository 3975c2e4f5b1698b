#include "review/pattern.h"

#include "base/memory.h"
#include "format/csv/writer.h"
#include "value/datetime.h"

enum {
    DIGITS_MAX = 40
};

/* A number like -012.50 as its sign, its digits "125", and the power of ten of the first. */
struct significand {
    bool is_negative;
    int exponent;
    size_t size;
    char digits[DIGITS_MAX];
};

/* False for zero too. The decimal mark may be a comma, since the column may be text. */
static bool read_significand(struct slice text, struct significand *number)
{
    bool has_mark = false;

    number->is_negative = text.data[0] == '-';
    number->exponent = 0;
    number->size = 0;
    for (size_t i = number->is_negative; i < text.size; i++) {
        const char c = text.data[i];

        if ((c == '.' || c == ',') && !has_mark) {
            has_mark = true;
        } else if (!char_is_digit(c) || number->size == DIGITS_MAX) {
            return false;
        } else if (number->size || c != '0') {
            number->digits[number->size++] = c;
            number->exponent += !has_mark;
        } else {
            number->exponent -= has_mark;
        }
    }
    while (number->size && number->digits[number->size - 1] == '0')
        number->size--;
    return number->size != 0;
}

static enum pattern compare_numbers(const struct significand *before,
                                    const struct significand *after)
{
    static const enum pattern by_shift[] = {
        PATTERN_OVER_1000, PATTERN_OVER_100,  PATTERN_OVER_10,    PATTERN_RESPELLED,
        PATTERN_TIMES_10,  PATTERN_TIMES_100, PATTERN_TIMES_1000,
    };
    const int shift = after->exponent - before->exponent;

    if (before->size != after->size || memcmp(before->digits, after->digits, after->size) != 0 ||
        shift < -3 || shift > 3)
        return PATTERN_OTHER;
    if (before->is_negative != after->is_negative)
        return shift ? PATTERN_OTHER : PATTERN_NEGATED;
    return by_shift[shift + 3];
}

static bool has_lost_zeros(struct slice before, struct slice after)
{
    while (before.size > after.size && before.data[0] == '0')
        before = slice_after(before, 1);
    return slice_equal(before, after);
}

static bool is_zero(struct slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '0' && (i == 0 || (text.data[i] != '.' && text.data[i] != ',')))
            return false;
    return true;
}

/* What programs write when they have lost a value. */
static bool stands_for_nothing(struct slice text)
{
    static const char *const words[] = {"",          "null", "\\N",   "nan",    "none",
                                        "undefined", "#N/A", "#REF!", "#VALUE!"};

    text = slice_trim(text);
    for (size_t i = 0; i < COUNT_OF(words) && text.size <= strlen("undefined"); i++)
        if (slice_equal_any_case(text, slice_of(words[i])))
            return true;
    return false;
}

static bool has_text(struct slice text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

/* UTF-8 that was read as Latin-1, or a character that a converter has given up on. */
static bool looks_garbled(struct slice text)
{
    return has_text(text, "\xC3\x83\xC2") || has_text(text, "\xC3\xA2\xE2\x82\xAC") ||
           has_text(text, "\xEF\xBF\xBD");
}

/* Whether two texts differ only in that the pairs of digits at `at` and `at + 3` have changed
 * places. */
static bool has_swapped(struct slice before, struct slice after, size_t at)
{
    return before.size == after.size && after.size >= DATETIME_DATE_SIZE &&
           strchr("-/.", after.data[at + 2]) && memcmp(before.data, after.data, at) == 0 &&
           memcmp(before.data + at, after.data + at + 3, 2) == 0 &&
           memcmp(before.data + at + 3, after.data + at, 2) == 0 &&
           slice_equal(slice_after(before, at + 5), slice_after(after, at + 5));
}

enum pattern pattern_of(struct slice before, struct slice after)
{
    struct significand old;
    struct significand new;

    if (!before.size || !after.size)
        return before.size ? PATTERN_EMPTIED : PATTERN_FILLED;
    before = csv_inside_quotes(before);
    after = csv_inside_quotes(after);
    if (!before.size || !after.size)
        return PATTERN_OTHER;
    if (stands_for_nothing(after))
        return stands_for_nothing(before) ? PATTERN_OTHER : PATTERN_BLANKED;
    if (has_lost_zeros(before, after))
        return PATTERN_LOST_ZEROS;
    if (read_significand(before, &old)) {
        if (read_significand(after, &new))
            return compare_numbers(&old, &new);
        if (is_zero(after))
            return PATTERN_ZEROED;
        if (char_is_digit(after.data[0]) && has_text(after, "E+"))
            return PATTERN_EXPONENT;
    }
    if (has_swapped(before, after, 0) || has_swapped(before, after, strlen("YYYY-")))
        return PATTERN_SWAPPED_DATE;
    if (slice_equal(slice_trim(before), slice_trim(after)))
        return PATTERN_SPACES;
    if (slice_equal_any_case(before, after))
        return PATTERN_CASE;
    if (slice_shared_size(before, after) == after.size)
        return PATTERN_CUT;
    return looks_garbled(after) && !looks_garbled(before) ? PATTERN_GARBLED : PATTERN_OTHER;
}

const char *pattern_describe(enum pattern pattern, bool is_one)
{
#define WAS(words)                                                                                 \
    {                                                                                              \
        "were " words, "was " words                                                                \
    }
    static const char *const phrases[PATTERN_COUNT][2] = {
        [PATTERN_EMPTIED] = WAS("emptied"),
        [PATTERN_BLANKED] = WAS("replaced by a blank or a word like NULL"),
        [PATTERN_ZEROED] = WAS("set to zero"),
        [PATTERN_LOST_ZEROS] = {"lost their leading zeros", "lost its leading zero"},
        [PATTERN_TIMES_1000] = WAS("multiplied by 1,000"),
        [PATTERN_TIMES_100] = WAS("multiplied by 100"),
        [PATTERN_OVER_1000] = WAS("divided by 1,000"),
        [PATTERN_OVER_100] = WAS("divided by 100"),
        [PATTERN_GARBLED] = WAS("garbled, as by a wrong encoding"),
        [PATTERN_SWAPPED_DATE] = {"had day and month swapped", "had day and month swapped"},
        [PATTERN_EXPONENT] = WAS("rounded to an exponent, as by a spreadsheet"),
        [PATTERN_NEGATED] = {"changed their sign", "changed its sign"},
        [PATTERN_TIMES_10] = WAS("multiplied by 10"),
        [PATTERN_OVER_10] = WAS("divided by 10"),
        [PATTERN_CUT] = WAS("cut short"),
        [PATTERN_SPACES] = WAS("changed only in spaces"),
        [PATTERN_CASE] = WAS("changed only in letter case"),
        [PATTERN_RESPELLED] = WAS("only spelled differently"),
        [PATTERN_OTHER] = WAS("changed"),
        [PATTERN_FILLED] = WAS("filled"),
    };
#undef WAS

    return phrases[pattern][is_one];
}

bool pattern_stands_out(enum pattern pattern, uint64_t count, uint64_t changed)
{
    if (!count || pattern >= PATTERN_OTHER)
        return false;
    /* A quantity often goes from 1 to 10, or from 1 to -1, and a name often loses a suffix. */
    if (pattern >= PATTERN_NEGATED && pattern <= PATTERN_CUT)
        return count * 5 >= changed;
    return pattern == PATTERN_EMPTIED || count * 100 >= changed ||
           (count >= 20 && count * 2000 >= changed);
}
