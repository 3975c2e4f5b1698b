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

unsigned datetime_weekday(const struct datetime *datetime)
{
    unsigned years = datetime->year - 1;
    unsigned days = years * 365 + years / 4 - years / 100 + years / 400 + datetime->day - 1;

    for (unsigned month = 1; month < datetime->month; month++)
        days += days_in_month(datetime->year, month);
    return days % 7; /* the calendar starts on a Monday */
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
