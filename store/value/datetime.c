#include "value/datetime.h"

static unsigned days_in_month(unsigned year, unsigned month)
{
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

bool moment_date_exists(const struct moment *moment)
{
    return moment->year >= 1 && moment->year <= MOMENT_YEAR_MAX && moment->month >= 1 &&
           moment->month <= 12 && moment->day >= 1 &&
           moment->day <= days_in_month(moment->year, moment->month);
}

unsigned moment_weekday(const struct moment *moment)
{
    unsigned years = moment->year - 1;
    unsigned days = years * 365 + years / 4 - years / 100 + years / 400 + moment->day - 1;

    for (unsigned month = 1; month < moment->month; month++)
        days += days_in_month(moment->year, month);
    return days % 7; /* the calendar starts on a Monday */
}

static void go_to_next_day(struct moment *moment)
{
    if (++moment->day <= days_in_month(moment->year, moment->month))
        return;
    moment->day = 1;
    if (++moment->month > 12) {
        moment->month = 1;
        moment->year++;
    }
}

static void go_to_previous_day(struct moment *moment)
{
    if (--moment->day > 0)
        return;
    if (--moment->month == 0) {
        moment->month = 12;
        moment->year--;
    }
    moment->day = days_in_month(moment->year, moment->month);
}

bool moment_set_second(struct moment *moment, long second)
{
    for (; second < 0; second += MOMENT_DAY_SECONDS)
        go_to_previous_day(moment);
    for (; second >= MOMENT_DAY_SECONDS; second -= MOMENT_DAY_SECONDS)
        go_to_next_day(moment);
    moment->second = (unsigned)second;
    return moment->year >= 1 && moment->year <= MOMENT_YEAR_MAX;
}

static void write_digits(char *at, size_t count, unsigned number)
{
    for (; count > 0; number /= 10)
        at[--count] = (char)('0' + number % 10);
}

struct text moment_spell_date(const struct moment *moment, char out[static MOMENT_SIZE_MAX])
{
    write_digits(out, 4, moment->year);
    write_digits(out + 5, 2, moment->month);
    write_digits(out + 8, 2, moment->day);
    out[4] = out[7] = '-';
    return (struct text){out, MOMENT_DATE_SIZE};
}

struct text moment_spell(const struct moment *moment, char out[static MOMENT_SIZE_MAX])
{
    size_t size = MOMENT_SIZE_MAX;

    moment_spell_date(moment, out);
    write_digits(out + 11, 2, moment->second / 3600);
    write_digits(out + 14, 2, moment->second / 60 % 60);
    write_digits(out + 17, 2, moment->second % 60);
    out[10] = ' ';
    out[13] = out[16] = ':';
    if (moment->nanosecond == 0)
        return (struct text){out, MOMENT_SECONDS_SIZE};

    out[MOMENT_SECONDS_SIZE] = '.';
    write_digits(out + MOMENT_SECONDS_SIZE + 1, MOMENT_FRACTION_DIGITS, moment->nanosecond);
    while (out[size - 1] == '0')
        size--;
    return (struct text){out, size};
}

unsigned moment_read_fraction(struct text digits)
{
    unsigned nanoseconds = 0;

    for (size_t i = 0; i < MOMENT_FRACTION_DIGITS; i++)
        nanoseconds = nanoseconds * 10 + (i < digits.size ? (unsigned)(digits.data[i] - '0') : 0);
    return nanoseconds;
}
