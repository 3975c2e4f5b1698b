/* A date and a time of day, in the Gregorian calendar of the years 1 to 9999. */
#ifndef VALUE_DATETIME_H
#define VALUE_DATETIME_H

#include "base/slice.h"

enum {
    DATETIME_DATE_SIZE = sizeof "2026-03-05" - 1,
    DATETIME_MINUTES_SIZE = sizeof "2026-03-05 10:00" - 1,
    DATETIME_SECONDS_SIZE = sizeof "2026-03-05 10:00:00" - 1,
    DATETIME_FRACTION_DIGITS = 9,
    DATETIME_SIZE_MAX = DATETIME_SECONDS_SIZE + 1 + DATETIME_FRACTION_DIGITS,
    DATETIME_YEAR_MAX = 9999,
    DATETIME_DAY_SECONDS = 86400,
    DATETIME_NANOSECONDS = 1000000000, /* in a second */
};

struct datetime {
    unsigned year;
    unsigned month;  /* from 1 */
    unsigned day;    /* from 1 */
    unsigned second; /* of the day */
    unsigned nanosecond;
};

bool datetime_date_exists(const struct datetime *datetime);

/* Sets the month and the day, given the year. `day` counts from 1. False if the year lacks it. */
bool datetime_set_day_of_year(struct datetime *datetime, unsigned day);

/* How many days the date is after the first of 1970. */
long datetime_epoch_day(const struct datetime *datetime);

/* Returns 0 for Monday, up to 6 for Sunday. */
unsigned datetime_weekday(const struct datetime *datetime);

/*
 * Sets the time of day, moving the date if `second` is negative or past the end of the day. Returns
 * false if the year then falls outside 1 to 9999.
 */
bool datetime_set_second(struct datetime *datetime, long second);

/* The time that is some nanoseconds after 1970 began. False if it is outside the calendar. */
bool datetime_of_epoch(struct datetime *datetime, __int128_t nanoseconds);

/* The same for a spreadsheet's count of days from 1900 or 1904, to the nearest millisecond. */
bool datetime_of_serial(struct datetime *datetime, double days, bool counts_from_1904);

/* These write the stored spelling. A field out of range gives wrong digits, but cannot overflow. */
struct slice datetime_spell_date(const struct datetime *datetime,
                                 char out[static DATETIME_SIZE_MAX]);
struct slice datetime_spell(const struct datetime *datetime, char out[static DATETIME_SIZE_MAX]);

/* `text` is a date or a timestamp in its stored spelling. */
struct datetime datetime_of_text(struct slice text);

/* Converts the digits after a decimal point to nanoseconds, ignoring any past the ninth. */
unsigned datetime_read_fraction(struct slice digits);

static inline unsigned datetime_two_digits(const char *at)
{
    return (unsigned)(at[0] - '0') * 10 + (unsigned)(at[1] - '0');
}

/* Reads the digits of a date like 2026-03-05, without checking them. */
static inline struct datetime datetime_of_date(const char *at)
{
    return (struct datetime){
        .year = datetime_two_digits(at) * 100 + datetime_two_digits(at + 2),
        .month = datetime_two_digits(at + 5),
        .day = datetime_two_digits(at + 8),
    };
}

/*
 * Whether each of eight bytes lies between its counterparts in `low` and `high`, which are either
 * the same character or '0' and a digit. A byte that is too large carries into its top bit.
 */
static inline bool datetime_has_shape(const char *at, const char *low, const char *high)
{
    const uint64_t top_bits = UINT64_C(0x8080808080808080);
    uint64_t bytes;
    uint64_t lows;
    uint64_t highs;

    memcpy(&bytes, at, sizeof bytes);
    memcpy(&lows, low, sizeof lows);
    memcpy(&highs, high, sizeof highs);
    bytes ^= lows;
    return ((bytes | (bytes + (~top_bits - (lows ^ highs)))) & top_bits) == 0;
}

/* Whether ten bytes are a date in its stored spelling. */
static inline bool datetime_is_stored_date(const char *at)
{
    /* A table avoids branching on the month and day, which the processor could not predict. */
    static const unsigned char usual_days[20] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    if (!datetime_has_shape(at, "0000-00-", "9999-19-") ||
        !datetime_has_shape(at + 2, "00-00-00", "99-19-39"))
        return false;

    struct datetime date = datetime_of_date(at);

    if (date.day - 1 < usual_days[date.month])
        return memcmp(at, "0000", 4) != 0;
    return datetime_date_exists(&(struct datetime){date.year, date.month, date.day, 0, 0});
}

/* Whether eight bytes are a time like 10:00:00. */
static inline bool datetime_is_stored_time(const char *at)
{
    return datetime_has_shape(at, "00:00:00", "29:59:59") && datetime_two_digits(at) < 24;
}

/* Whether this is a timestamp like 2026-03-05 10:00:00, with a space or a T in the middle. */
static inline bool datetime_is_usual(struct slice text)
{
    return text.size == DATETIME_SECONDS_SIZE &&
           (text.data[DATETIME_DATE_SIZE] == ' ' || text.data[DATETIME_DATE_SIZE] == 'T') &&
           datetime_is_stored_date(text.data) &&
           datetime_is_stored_time(text.data + DATETIME_DATE_SIZE + 1);
}

#endif
