#include "value/date_format.h"

#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "value/date.h"
#include "value/number.h"

#define NUMERIC_LETTERS "YymdejHIMS"
#define OTHER_LETTERS "bBhaApzfFTDRnt%"
#define DOES_NOT_FIT "does not fit the column's FORMAT; correct the one that is wrong"
#define OUT_OF_RANGE "lies outside the years 1 to 9999; check the column's FORMAT"

enum {
    FORMAT_SIZE_MAX = 100,
    TEXT_SIZE_MAX = 200,
};

/* The formats that are a count from some day. */
static const struct count_format {
    const char *name;
    int64_t unit; /* in nanoseconds; 0 for a spreadsheet's days */
} count_formats[] = {
    {"epoch", DATETIME_NANOSECONDS},
    {"epoch_ms", 1000000},
    {"epoch_us", 1000},
    {"epoch_days", (int64_t)DATETIME_DAY_SECONDS *DATETIME_NANOSECONDS},
    {"excel", 0},
};

static const struct count_format *find_count_format(const char *format)
{
    for (size_t i = 0; i < COUNT_OF(count_formats) && format[0] != '%'; i++)
        if (slice_equal_any_case(slice_of(format), slice_of(count_formats[i].name)))
            return &count_formats[i];
    return NULL;
}

/* The first directive that has one of these letters, or NULL. */
static const char *find_directive(const char *format, const char *letters)
{
    for (const char *at = strchr(format, '%'); at && at[1]; at = strchr(at + 2, '%'))
        if (strchr(letters, at[1]))
            return at;
    return NULL;
}

const char *date_format_check(const char *format)
{
    const char *fraction = find_directive(format, "f");

    if (find_count_format(format))
        return NULL;
    for (const char *at = strchr(format, '%'); at; at = strchr(at + 2, '%'))
        if (!at[1] || !strchr(NUMERIC_LETTERS OTHER_LETTERS, at[1]))
            return "has a letter that is not read; these are: %Y %y %m %b %B %d %e %j %a %A %H %I "
                   "%p %M %S %f %z %F %T %D %R %%";
    if (!find_directive(format, "YyFD") || !find_directive(format, "mbBhjFD"))
        return "needs a year and a month or a day of the year, like '%d/%m/%Y' or '%y%j'; or write "
               "'epoch', 'epoch_ms', 'epoch_us', 'epoch_days' or 'excel'";
    if (!find_directive(format, "I") != !find_directive(format, "p"))
        return "needs both %I and %p for a time of 12 hours, or %H alone for one of 24";
    if (strlen(format) > FORMAT_SIZE_MAX || (fraction && find_directive(fraction + 2, "f")))
        return "can have at most 100 bytes, and %f once";
    return NULL;
}

static const char *read_count(const struct count_format *format, char decimal_mark,
                              struct slice raw, struct datetime *datetime)
{
    char scratch[VALUE_MAX];
    struct plain_number number;
    struct slice plain;
    uint64_t whole;

    if (number_clean((struct type){.kind = TYPE_DECIMAL}, decimal_mark, raw, scratch, &plain) ||
        !number_split_plain(plain, &number))
        return "is not a number, as the column's FORMAT wants; correct it, or set decimal_mark";
    scratch[plain.size] = '\0';
    if (!format->unit)
        return datetime_of_serial(datetime, strtod(scratch, NULL), false)
                   ? NULL
                   : "is not the number of a day in a spreadsheet; check the column's FORMAT";
    if (!slice_to_number(number.whole, &whole))
        return OUT_OF_RANGE;

    const __int128_t fraction = (__int128_t)datetime_read_fraction(number.fraction) * format->unit;
    if (number.fraction.size > DATETIME_FRACTION_DIGITS || fraction % DATETIME_NANOSECONDS)
        return "is finer than a nanosecond, and nothing is rounded";

    const __int128_t size = (__int128_t)whole * format->unit + fraction / DATETIME_NANOSECONDS;
    return datetime_of_epoch(datetime, number.negative ? -size : size) ? NULL : OUT_OF_RANGE;
}

/* A text and its format, as strings that can be changed. */
struct spelling {
    char text[TEXT_SIZE_MAX + 1];
    char format[FORMAT_SIZE_MAX + 1];
};

static void remove_bytes(char *at, size_t count)
{
    memmove(at, at + count, strlen(at + count) + 1);
}

/* strptime has no %f, so that is read first and taken out of both the text and the format. */
static bool take_fraction(struct spelling *spelling, unsigned *nanosecond)
{
    char *directive = (char *)find_directive(spelling->format, "f");

    if (!directive)
        return true;
    *directive = '\0';

    char *digits = strptime(spelling->text, spelling->format, &(struct tm){0});
    const size_t count = digits ? digits_count(slice_of(digits)) : 0;
    if (count == 0 || count > DATETIME_FRACTION_DIGITS)
        return false;
    *nanosecond = datetime_read_fraction((struct slice){digits, count});
    remove_bytes(digits, count);
    *directive = '%';
    remove_bytes(directive, 2);
    return true;
}

static size_t count_all_digits(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += char_is_digit(*text);
    return count;
}

/* strptime takes fewer digits than a field has, which would shift any field that touches it. */
static bool has_full_fields(const struct spelling *spelling, const struct tm *fields)
{
    char written[4 * TEXT_SIZE_MAX];
    const char *at = spelling->format;

    while ((at = find_directive(at, NUMERIC_LETTERS)) &&
           find_directive(at + 2, NUMERIC_LETTERS) != at + 2)
        at += 2;
    if (!at)
        return true;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    const size_t size = strftime(written, sizeof written, spelling->format, fields);
#pragma GCC diagnostic pop
    /* strftime does not pad a year. */
    return size && (fields->tm_year + 1900 < 1000 ||
                    count_all_digits(written) == count_all_digits(spelling->text));
}

static const char *read_year(const struct spelling *spelling, const struct value_options *options,
                             const struct tm *fields, unsigned *year)
{
    char digits[DATETIME_SIZE_MAX];

    *year = (unsigned)(fields->tm_year + 1900);
    if (find_directive(spelling->format, "yD")) {
        *year %= 100;
        return date_widen_year(options, year);
    }
    /* %Y would take 26 for the year 26. */
    datetime_spell_date(&(struct datetime){.year = *year}, digits);
    return memmem(spelling->text, strlen(spelling->text), digits, 4) ? NULL : DOES_NOT_FIT;
}

static const char *read_fields(const char *format, const struct value_options *options,
                               struct slice raw, struct datetime *datetime)
{
    struct spelling spelling = {0};
    struct tm fields = {.tm_mday = 1};

    if (raw.size > TEXT_SIZE_MAX)
        return DOES_NOT_FIT;
    slice_put(spelling.text, raw);
    slice_put(spelling.format, slice_clip(slice_of(format), FORMAT_SIZE_MAX));
    if (!take_fraction(&spelling, &datetime->nanosecond))
        return DOES_NOT_FIT;

    const char *end = strptime(spelling.text, spelling.format, &fields);
    if (!end || *end || !has_full_fields(&spelling, &fields))
        return "does not fit the column's FORMAT; if it means empty, add NULL IF to the column";

    const char *cause = read_year(&spelling, options, &fields, &datetime->year);
    if (cause)
        return cause;
    datetime->month = (unsigned)fields.tm_mon + 1;
    datetime->day = (unsigned)fields.tm_mday;
    if (find_directive(format, "j")
            ? !datetime_set_day_of_year(datetime, (unsigned)fields.tm_yday + 1)
            : !datetime_date_exists(datetime))
        return "is not a day of the calendar";
    if (find_directive(format, "aA") && (int)(datetime_weekday(datetime) + 1) % 7 != fields.tm_wday)
        return "names the wrong day of the week";
    if (fields.tm_sec > 59)
        return "has a time of day that does not exist";

    const long second = fields.tm_hour * 3600L + fields.tm_min * 60L + fields.tm_sec;
    return datetime_set_second(datetime, second - fields.tm_gmtoff) ? NULL : OUT_OF_RANGE;
}

const char *date_format_clean(enum type_kind kind, const char *format,
                              const struct value_options *options, struct slice raw,
                              char scratch[static VALUE_MAX], struct slice *clean)
{
    const struct count_format *count = find_count_format(format);
    struct datetime datetime = {0};
    const char *cause = count ? read_count(count, options->decimal_mark, raw, &datetime)
                              : read_fields(format, options, raw, &datetime);

    return cause ? cause : date_spell_as(kind, &datetime, scratch, clean);
}
