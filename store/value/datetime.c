#include "value/datetime.h"

static unsigned days_in_month(unsigned year, unsigned month)
{
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

bool datetime_date_exists(const struct datetime *datetime)
{
    return datetime->year >= 1 && datetime->year <= DATETIME_YEAR_MAX && datetime->month >= 1 &&
           datetime->month <= 12 && datetime->day >= 1 &&
           datetime->day <= days_in_month(datetime->year, datetime->month);
}

static unsigned days_before_year(unsigned year)
{
    unsigned years = year - 1;

    return years * 365 + years / 4 - years / 100 + years / 400;
}

bool datetime_set_day_of_year(struct datetime *datetime, unsigned day)
{
    datetime->month = 1;
    while (datetime->month < 12 && day > days_in_month(datetime->year, datetime->month))
        day -= days_in_month(datetime->year, datetime->month++);
    datetime->day = day;
    return datetime_date_exists(datetime);
}

static unsigned days_before_date(const struct datetime *datetime)
{
    unsigned days = days_before_year(datetime->year) + datetime->day - 1;

    for (unsigned month = 1; month < datetime->month; month++)
        days += days_in_month(datetime->year, month);
    return days;
}

long datetime_epoch_day(const struct datetime *datetime)
{
    return (long)days_before_date(datetime) - (long)days_before_year(1970);
}

unsigned datetime_weekday(const struct datetime *datetime)
{
    return days_before_date(datetime) % 7; /* the calendar starts on a Monday */
}

static void go_to_next_day(struct datetime *datetime)
{
    if (++datetime->day <= days_in_month(datetime->year, datetime->month))
        return;
    datetime->day = 1;
    if (++datetime->month > 12) {
        datetime->month = 1;
        datetime->year++;
    }
}

static void go_to_previous_day(struct datetime *datetime)
{
    if (--datetime->day > 0)
        return;
    if (--datetime->month == 0) {
        datetime->month = 12;
        datetime->year--;
    }
    datetime->day = days_in_month(datetime->year, datetime->month);
}

bool datetime_set_second(struct datetime *datetime, long second)
{
    for (; second < 0; second += DATETIME_DAY_SECONDS)
        go_to_previous_day(datetime);
    for (; second >= DATETIME_DAY_SECONDS; second -= DATETIME_DAY_SECONDS)
        go_to_next_day(datetime);
    datetime->second = (unsigned)second;
    return datetime->year >= 1 && datetime->year <= DATETIME_YEAR_MAX;
}

bool datetime_of_epoch(struct datetime *datetime, __int128_t nanoseconds)
{
    const int64_t first_second = -62135596800; /* of the year 1 */
    const int64_t last_second = 253402300799;  /* of the year 9999 */
    const __int128_t fraction =
        (nanoseconds % DATETIME_NANOSECONDS + DATETIME_NANOSECONDS) % DATETIME_NANOSECONDS;
    const __int128_t seconds = (nanoseconds - fraction) / DATETIME_NANOSECONDS;
    const int64_t days = (int64_t)((seconds - first_second) / DATETIME_DAY_SECONDS);

    if (seconds < first_second || seconds > last_second)
        return false;

    /* gmtime would count leap seconds under some time zones. No year is longer than 366 days. */
    *datetime = (struct datetime){(unsigned)(days / 366) + 1, 1, 1,
                                  (unsigned)((seconds - first_second) % DATETIME_DAY_SECONDS),
                                  (unsigned)fraction};
    while (days_before_year(datetime->year + 1) <= days)
        datetime->year++;
    return datetime_set_day_of_year(datetime,
                                    (unsigned)(days - days_before_year(datetime->year)) + 1);
}

bool datetime_of_serial(struct datetime *datetime, double days, bool counts_from_1904)
{
    enum {
        DAY_MILLISECONDS = DATETIME_DAY_SECONDS * 1000,
        EPOCH_FROM_1900 = 25569,
        EPOCH_FROM_1904 = 24107,
        FALSE_LEAP_DAY = 60, /* spreadsheets count a 29 February 1900 */
        DAYS_MAX = 3000000,
    };

    if (!(days >= 0 && days < DAYS_MAX))
        return false;

    const int64_t milliseconds = (int64_t)(days * DAY_MILLISECONDS + 0.5);
    const int64_t day = milliseconds / DAY_MILLISECONDS;
    const int64_t epoch =
        counts_from_1904 ? EPOCH_FROM_1904 : EPOCH_FROM_1900 - (day < FALSE_LEAP_DAY);
    return (counts_from_1904 || (day != 0 && day != FALSE_LEAP_DAY)) &&
           datetime_of_epoch(datetime,
                             (__int128_t)(milliseconds - epoch * DAY_MILLISECONDS) * 1000000);
}

static void write_digits(char *at, size_t count, unsigned number)
{
    for (; count > 0; number /= 10)
        at[--count] = (char)('0' + number % 10);
}

struct slice datetime_spell_date(const struct datetime *datetime,
                                 char out[static DATETIME_SIZE_MAX])
{
    write_digits(out, 4, datetime->year);
    write_digits(out + 5, 2, datetime->month);
    write_digits(out + 8, 2, datetime->day);
    out[4] = out[7] = '-';
    return (struct slice){out, DATETIME_DATE_SIZE};
}

struct slice datetime_spell(const struct datetime *datetime, char out[static DATETIME_SIZE_MAX])
{
    size_t size = DATETIME_SIZE_MAX;

    datetime_spell_date(datetime, out);
    write_digits(out + 11, 2, datetime->second / 3600);
    write_digits(out + 14, 2, datetime->second / 60 % 60);
    write_digits(out + 17, 2, datetime->second % 60);
    out[10] = ' ';
    out[13] = out[16] = ':';
    if (datetime->nanosecond == 0)
        return (struct slice){out, DATETIME_SECONDS_SIZE};

    out[DATETIME_SECONDS_SIZE] = '.';
    write_digits(out + DATETIME_SECONDS_SIZE + 1, DATETIME_FRACTION_DIGITS, datetime->nanosecond);
    while (out[size - 1] == '0')
        size--;
    return (struct slice){out, size};
}

unsigned datetime_read_fraction(struct slice digits)
{
    unsigned nanoseconds = 0;

    for (size_t i = 0; i < DATETIME_FRACTION_DIGITS; i++)
        nanoseconds = nanoseconds * 10 + (i < digits.size ? (unsigned)(digits.data[i] - '0') : 0);
    return nanoseconds;
}

struct datetime datetime_of_text(struct slice text)
{
    struct datetime time = datetime_of_date(text.data);

    for (size_t at = DATETIME_DATE_SIZE + 1; at < min(text.size, DATETIME_SECONDS_SIZE);
         at += sizeof "00:" - 1)
        time.second = 60 * time.second + datetime_two_digits(text.data + at);
    if (text.size > DATETIME_SECONDS_SIZE)
        time.nanosecond = datetime_read_fraction(slice_after(text, DATETIME_SECONDS_SIZE + 1));
    return time;
}
