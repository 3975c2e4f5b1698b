/* A date and a time of day, in the Gregorian calendar of the years 1 to 9999. */
#ifndef VALUE_DATETIME_H
#define VALUE_DATETIME_H

#include "base/slice.h"

enum {
    MOMENT_DATE_SIZE = sizeof "2026-03-05" - 1,
    MOMENT_MINUTES_SIZE = sizeof "2026-03-05 10:00" - 1,
    MOMENT_SECONDS_SIZE = sizeof "2026-03-05 10:00:00" - 1,
    MOMENT_FRACTION_DIGITS = 9,
    MOMENT_SIZE_MAX = MOMENT_SECONDS_SIZE + 1 + MOMENT_FRACTION_DIGITS,
    MOMENT_YEAR_MAX = 9999,
    MOMENT_DAY_SECONDS = 86400,
};

struct moment {
    unsigned year;
    unsigned month;  /* from 1 */
    unsigned day;    /* from 1 */
    unsigned second; /* of the day */
    unsigned nanosecond;
};

bool moment_date_exists(const struct moment *moment);

/* From 0 for Monday. */
unsigned moment_weekday(const struct moment *moment);

/* Sets the time, which may lie on a day before or after. False if that leaves the calendar. */
bool moment_set_second(struct moment *moment, long second);

/* The stored spellings. Fields that are out of range give wrong digits, but never more of them. */
struct text moment_spell_date(const struct moment *moment, char out[static MOMENT_SIZE_MAX]);
struct text moment_spell(const struct moment *moment, char out[static MOMENT_SIZE_MAX]);

/* The nanoseconds that the first nine of the digits after a point stand for. */
unsigned moment_read_fraction(struct text digits);

static inline unsigned moment_two_digits(const char *at)
{
    return (unsigned)(at[0] - '0') * 10 + (unsigned)(at[1] - '0');
}

/* Reads the digits of a date like 2026-03-05, without checking them. */
static inline struct moment moment_of_date(const char *at)
{
    return (struct moment){
        .year = moment_two_digits(at) * 100 + moment_two_digits(at + 2),
        .month = moment_two_digits(at + 5),
        .day = moment_two_digits(at + 8),
    };
}

/*
 * Whether each of eight bytes lies between its counterparts in `low` and `high`, which are either
 * the same character or '0' and a digit. A byte that is too large carries into its top bit.
 */
static inline bool moment_has_shape(const char *at, const char *low, const char *high)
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
static inline bool moment_is_stored_date(const char *at)
{
    /* No branch hangs on the day, which a processor could not predict. */
    static const unsigned char usual_days[20] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    if (!moment_has_shape(at, "0000-00-", "9999-19-") ||
        !moment_has_shape(at + 2, "00-00-00", "99-19-39"))
        return false;

    struct moment date = moment_of_date(at);

    if (date.day - 1 < usual_days[date.month])
        return memcmp(at, "0000", 4) != 0;
    return moment_date_exists(&(struct moment){date.year, date.month, date.day, 0, 0});
}

/* Whether eight bytes are a time like 10:00:00. */
static inline bool moment_is_stored_time(const char *at)
{
    return moment_has_shape(at, "00:00:00", "29:59:59") && moment_two_digits(at) < 24;
}

/* Whether this is a timestamp like 2026-03-05 10:00:00, with a T or not. */
static inline bool moment_is_usual(struct text text)
{
    return text.size == MOMENT_SECONDS_SIZE &&
           (text.data[MOMENT_DATE_SIZE] == ' ' || text.data[MOMENT_DATE_SIZE] == 'T') &&
           moment_is_stored_date(text.data) &&
           moment_is_stored_time(text.data + MOMENT_DATE_SIZE + 1);
}

#endif
