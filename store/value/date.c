/*
 * What is read, with optional parts in brackets:
 *
 *   value   [weekday] date [time [AM | PM] [zone]]
 *           [weekday] Mar 5 time [zone] 2026 [zone]          as date(1) and PostgreSQL print it
 *   date    2026-03-05 | 20260305 | 05.03.2026 | 5 Mar 2026 | Mar 5, 2026 | 03/04/2026
 *   time    10:00[:00[.5]] | 10.00.00[.5] | 1000[00[.5]] | 3 PM
 *   zone    Z | UTC | GMT | +01[[:]00[:00]]
 *
 * Reading only finds the fields. They are validated afterwards, so that the message for a value
 * that is not a date at all never suggests setting an option.
 */
#include "value/date.h"

#include "base/memory.h"
#include "value/datetime.h"
#include "value/number.h"

enum {
    OFFSET_HOURS_MAX = 18,
};

#define LOSES_TIME                                                                                 \
    "has a time of day or an offset, which a date would lose; declare the column as timestamp"

static const char *const months[] = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december",
};

static const char *const weekdays[] = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday",
};

struct date_parser {
    struct slice rest;
    const struct value_options *options;
    const char *refusal; /* why the value must be refused even if it parses */

    struct datetime date;
    unsigned weekday; /* from 1; 0 if none is written */
    unsigned hour;
    unsigned minute;
    unsigned second;
    long offset; /* seconds ahead of UTC */
};

static char peek(const struct date_parser *in)
{
    return (char)(in->rest.size ? in->rest.data[0] : '\0');
}

/* Takes and returns the next character if it is one of `choices`; else returns 0. */
static char take_one_of(struct date_parser *in, const char *choices)
{
    for (; *choices; choices++) {
        if (*choices == peek(in)) {
            in->rest = slice_after(in->rest, 1);
            return *choices;
        }
    }
    return 0;
}

static bool take_spaces(struct date_parser *in)
{
    /* Java and browsers put a narrow no-break space before AM and PM. */
    static const char narrow_space[] = "\xE2\x80\xAF";
    size_t before = in->rest.size;

    while (peek(in) == ' ')
        in->rest = slice_after(in->rest, 1);
    if (peek(in) == narrow_space[0] && slice_starts_with(in->rest, narrow_space))
        in->rest = slice_after(in->rest, sizeof narrow_space - 1);
    return in->rest.size != before;
}

static size_t digits_ahead(const struct date_parser *in)
{
    return digits_count(in->rest);
}

/* The caller must have checked that `count` digits follow. */
static unsigned take_digits(struct date_parser *in, size_t count)
{
    unsigned number = 0;

    for (size_t i = 0; i < count; i++)
        number = number * 10 + (unsigned)(in->rest.data[i] - '0');
    in->rest = slice_after(in->rest, count);
    return number;
}

static bool take_number(struct date_parser *in, size_t fewest, size_t most, unsigned *number)
{
    size_t count = digits_ahead(in);

    if (count < fewest || count > most)
        return false;
    *number = take_digits(in, count);
    return true;
}

static struct slice word_ahead(const struct date_parser *in)
{
    struct slice word = {in->rest.data, 0};

    while (word.size < in->rest.size && char_lower(word.data[word.size]) >= 'a' &&
           char_lower(word.data[word.size]) <= 'z')
        word.size++;
    return word;
}

static bool take_word(struct date_parser *in, const char *word)
{
    struct slice ahead = word_ahead(in);

    if (ahead.size == 0 || !slice_equal_any_case(ahead, slice_of(word)))
        return false;
    in->rest = slice_after(in->rest, ahead.size);
    return true;
}

/* Takes one of `names`, or three or more of its first letters. Returns its place from 1, or 0. */
static unsigned take_name(struct date_parser *in, const char *const *names, unsigned count)
{
    struct slice word = word_ahead(in);

    for (unsigned i = 0; word.size >= 3 && i < count; i++) {
        if (word.size <= strlen(names[i]) &&
            slice_equal_any_case(word, (struct slice){names[i], word.size})) {
            in->rest = slice_after(in->rest, word.size);
            take_one_of(in, ".");
            return i + 1;
        }
    }
    return 0;
}

static bool take_month_name(struct date_parser *in)
{
    in->date.month = take_name(in, months, COUNT_OF(months));
    return in->date.month != 0;
}

/* Takes the punctuation and spaces between two fields. */
static void take_gap(struct date_parser *in)
{
    take_one_of(in, "-/.,");
    take_spaces(in);
}

static void take_ordinal_ending(struct date_parser *in)
{
    if (!take_word(in, "st") && !take_word(in, "nd") && !take_word(in, "rd"))
        take_word(in, "th");
}

const char *date_widen_year(const struct value_options *options, unsigned *year)
{
    if (!options->century_from)
        return "has a year of two digits, whose century is never guessed; write all four, or set "
               "century_from = 1950 to read 1950 to 2049";
    *year = options->century_from + (*year + 100 - options->century_from % 100) % 100;
    return NULL;
}

static bool take_final_year(struct date_parser *in)
{
    if (take_number(in, 4, 4, &in->date.year))
        return true;
    if (!take_number(in, 2, 2, &in->date.year))
        return false;

    const char *refusal = date_widen_year(in->options, &in->date.year);
    if (refusal)
        in->refusal = refusal;
    return true;
}

static bool take_fraction(struct date_parser *in)
{
    struct slice digits = {in->rest.data, digits_ahead(in)};

    in->date.nanosecond = datetime_read_fraction(digits);
    for (size_t i = DATETIME_FRACTION_DIGITS; i < digits.size; i++) {
        if (digits.data[i] != '0')
            in->refusal = "has more than 9 digits after the seconds, and nothing is rounded";
    }
    in->rest = slice_after(in->rest, digits.size);
    return digits.size > 0;
}

static bool take_optional_fraction(struct date_parser *in)
{
    if (take_one_of(in, ".,"))
        return take_fraction(in);
    /* SQL Server writes milliseconds after a third colon. */
    return !take_one_of(in, ":") || (digits_ahead(in) == 3 && take_fraction(in));
}

static bool take_compact_clock(struct date_parser *in)
{
    size_t count = digits_ahead(in);

    if (count != 4 && count != 6)
        return false;
    in->hour = take_digits(in, 2);
    in->minute = take_digits(in, 2);
    in->second = take_digits(in, count - 4);
    return count == 4 || take_optional_fraction(in);
}

/* Takes AM or PM if one follows. An hour that contradicts it is set out of range, to fail later. */
static bool take_half_of_day(struct date_parser *in)
{
    take_spaces(in);

    bool afternoon = take_word(in, "pm");

    if (!afternoon && !take_word(in, "am"))
        return false;
    if (in->hour > 12 || (in->hour == 0 && afternoon))
        in->hour = UINT8_MAX;
    else
        in->hour = in->hour % 12 + (afternoon ? 12 : 0);
    return true;
}

static bool take_clock(struct date_parser *in)
{
    if (!take_number(in, 1, 2, &in->hour))
        return false;

    char separator[] = {take_one_of(in, ":."), '\0'};

    if (!*separator)
        return take_half_of_day(in);
    if (!take_number(in, 2, 2, &in->minute))
        return false;
    if (take_one_of(in, separator)) {
        if (!take_number(in, 2, 2, &in->second) || !take_optional_fraction(in))
            return false;
    } else if (*separator == '.') {
        return false; /* 10.50 could be half past ten */
    }
    take_half_of_day(in);
    return true;
}

static bool take_offset(struct date_parser *in, char sign)
{
    unsigned hours = 0;
    unsigned minutes = 0;
    unsigned seconds = 0;

    if (digits_ahead(in) == 4) {
        hours = take_digits(in, 2);
        minutes = take_digits(in, 2);
    } else if (!take_number(in, 1, 2, &hours) ||
               (take_one_of(in, ":") && !take_number(in, 2, 2, &minutes)) ||
               (take_one_of(in, ":") && !take_number(in, 2, 2, &seconds))) {
        return false;
    }
    in->offset = (long)(hours * 3600 + minutes * 60 + seconds) * (sign == '-' ? -1 : 1);
    return hours <= OFFSET_HOURS_MAX && minutes < 60 && seconds < 60;
}

static bool take_optional_zone(struct date_parser *in)
{
    take_spaces(in);
    if (in->rest.size == 0 || take_word(in, "z"))
        return true;

    bool says_utc = take_word(in, "utc") || take_word(in, "gmt");
    char sign = take_one_of(in, "+-");

    if (sign) {
        if (!take_offset(in, sign))
            return false;
        /* Go repeats the offset as a name. */
        if (take_spaces(in) && in->offset == 0)
            take_word(in, "utc");
    } else if (!says_utc && word_ahead(in).size >= 3) {
        in->refusal = "names a time zone, which is never guessed at; write an offset like +01:00";
        in->rest = slice_after(in->rest, in->rest.size);
    }
    return true;
}

static bool take_optional_time(struct date_parser *in)
{
    if (in->rest.size == 0)
        return true;

    char separator = take_one_of(in, "Tt,-:_");

    if (separator == 'T' || separator == 't')
        return (take_compact_clock(in) || take_clock(in)) && take_optional_zone(in);
    /* In 2026-03-05-05:00 the dash starts an offset; DB2's 2026-03-05-10.00.00 has no colon. */
    if (separator == '-' && memchr(in->rest.data, ':', in->rest.size))
        return false;
    return (take_spaces(in) || separator) && take_clock(in) && take_optional_zone(in);
}

static bool read_compact(struct date_parser *in)
{
    in->date.year = take_digits(in, 4);
    in->date.month = take_digits(in, 2);
    in->date.day = take_digits(in, 2);
    if (digits_ahead(in))
        return take_compact_clock(in) && take_optional_zone(in);
    return take_optional_time(in);
}

static bool read_year_first(struct date_parser *in)
{
    in->date.year = take_digits(in, 4);

    char separator[] = {take_one_of(in, "-/."), '\0'};

    return (take_number(in, 1, 2, &in->date.month) || take_month_name(in)) &&
           take_one_of(in, separator) && take_number(in, 1, 2, &in->date.day) &&
           take_optional_time(in);
}

static bool read_month_name_first(struct date_parser *in)
{
    if (!take_month_name(in))
        return false;
    take_gap(in);
    if (!take_number(in, 1, 2, &in->date.day))
        return false;
    take_ordinal_ending(in);
    take_gap(in);

    size_t digits = digits_ahead(in);

    if (digits > 2 || !slice_starts_with(slice_after(in->rest, digits), ":"))
        return take_final_year(in) && take_optional_time(in);
    if (!take_clock(in))
        return false;
    if (digits_ahead(in))
        return take_final_year(in) && take_optional_zone(in);
    if (!take_optional_zone(in))
        return false;
    take_spaces(in);
    return in->refusal || take_final_year(in);
}

/*
 * Reads a date like 03/04/2026, whose field order comes from date_order. Without that option only
 * 03.04.2026 is accepted, as day first, because no month-first country writes dots.
 */
static bool read_numbers_before_year(struct date_parser *in, unsigned first)
{
    char separator[] = {take_one_of(in, "-/."), '\0'};
    unsigned second = 0;

    if (!take_number(in, 1, 2, &second) || !take_one_of(in, separator))
        return false;
    if (in->options->date_order == DATE_ORDER_NONE && *separator != '.')
        in->refusal = "could have the day or the month first; set date_order to 'dmy' or 'mdy'";
    in->date.day = in->options->date_order == DATE_ORDER_MDY ? second : first;
    in->date.month = in->options->date_order == DATE_ORDER_MDY ? first : second;
    if (!in->refusal && in->date.month > 12 && in->date.day <= 12)
        in->refusal = "has a month above 12; check date_order, which says whether the day ('dmy') "
                      "or the month ('mdy') is first";
    return take_final_year(in) && take_optional_time(in);
}

static bool read_small_number_first(struct date_parser *in)
{
    unsigned first = 0;

    if (!take_number(in, 1, 2, &first))
        return false;
    if (in->rest.size > 1 && char_is_digit(in->rest.data[1]))
        return read_numbers_before_year(in, first);
    in->date.day = first;
    take_ordinal_ending(in);
    take_gap(in);
    if (!take_month_name(in))
        return false;
    take_gap(in);
    return take_final_year(in) && take_optional_time(in);
}

static bool read_fields(struct date_parser *in)
{
    in->weekday = take_name(in, weekdays, COUNT_OF(weekdays));
    if (in->weekday)
        take_gap(in);
    switch (digits_ahead(in)) {
    case 0:
        return read_month_name_first(in);
    case 4:
        return read_year_first(in);
    case 8:
    case 14:
        return read_compact(in);
    default:
        return read_small_number_first(in);
    }
}

/* Validates the fields and converts `date` to UTC. Returns NULL, or why the value is refused. */
static const char *validate_to_utc(struct date_parser *in)
{
    bool ends_day = in->hour == 24 && !in->minute && !in->second && !in->date.nanosecond;

    if (in->refusal)
        return in->refusal;
    if (!in->date.year && !in->date.month && !in->date.day)
        return "is not a day of the calendar; if it means empty, list it in the null option";
    if (!datetime_date_exists(&in->date))
        return "is not a day of the calendar";
    if (in->weekday && in->weekday != datetime_weekday(&in->date) + 1)
        return "names the wrong day of the week";
    if ((in->hour > 23 && !ends_day) || in->minute > 59 || in->second > 59)
        return "has a time of day that does not exist";
    if (!datetime_set_second(&in->date,
                             (long)(in->hour * 3600 + in->minute * 60 + in->second) - in->offset))
        return "lies outside the years 1 to 9999 in UTC";
    return NULL;
}

static const char *explain_unreadable(enum type_kind kind, struct slice raw)
{
    struct plain_number number;

    if (number_split_plain(raw, &number))
        return "is a number, and what it counts from is never guessed; give the column a FORMAT, "
               "like 'epoch', 'excel' or '%y%m%d', or declare it as a number";
    return kind == TYPE_DATE ? "is not a date like 2026-03-05"
                             : "is not a timestamp like 2026-03-05 10:00:00";
}

const char *date_spell_as(enum type_kind kind, const struct datetime *datetime,
                          char scratch[static VALUE_MAX], struct slice *clean)
{
    if (kind == TYPE_DATE && (datetime->second || datetime->nanosecond))
        return LOSES_TIME;
    *clean = kind == TYPE_DATE ? datetime_spell_date(datetime, scratch)
                               : datetime_spell(datetime, scratch);
    return NULL;
}

const char *date_clean(enum type_kind kind, const struct value_options *options, struct slice raw,
                       char scratch[static VALUE_MAX], struct slice *clean)
{
    struct date_parser in = {.rest = raw, .options = options};

    if (!read_fields(&in) || in.rest.size)
        return explain_unreadable(kind, raw);

    const char *cause = validate_to_utc(&in);

    if (!cause && kind == TYPE_DATE && (in.hour || in.offset))
        cause = LOSES_TIME;
    return cause ? cause : date_spell_as(kind, &in.date, scratch, clean);
}
