#include "expr/calendar.h"

#include "value/datetime.h"

enum {
    MILLISECOND = 1000000 /* in nanoseconds */
};

/* Also makes it midnight. False if that is outside the calendar. */
static bool add_days(struct datetime *time, int64_t days)
{
    return datetime_of_epoch(time, (__int128_t)(datetime_epoch_day(time) + days) *
                                       DATETIME_DAY_SECONDS * DATETIME_NANOSECONDS);
}

static const char *give(struct call *call, const struct datetime *time)
{
    char *text = expr_arena_take(call->arena, DATETIME_SIZE_MAX);

    if (!text)
        return EXPR_TOO_MUCH;
    call->result->text = call->node->type.kind == TYPE_DATE ? datetime_spell_date(time, text)
                                                            : datetime_spell(time, text);
    return NULL;
}

const char *expr_add_days(struct call *call)
{
    struct datetime date = datetime_of_text(call->arguments[0].text);
    int64_t days;

    const char *cause = call_integer(call, 1, &days);
    if (cause)
        return cause;
    return add_days(&date, days) ? give(call, &date) : "a date lies outside the years 1 to 9999";
}

const char *expr_days_between(struct call *call)
{
    const struct datetime later = datetime_of_text(call->arguments[0].text);
    const struct datetime earlier = datetime_of_text(call->arguments[1].text);

    call->result->number = decimal_of(datetime_epoch_day(&later) - datetime_epoch_day(&earlier));
    return NULL;
}

const char *expr_date_trunc(struct call *call)
{
    const enum calendar_unit unit = (enum calendar_unit)call->node->index;
    struct datetime time = datetime_of_text(call->arguments[0].text);

    time.nanosecond = unit == UNIT_MILLISECONDS ? time.nanosecond / MILLISECOND * MILLISECOND : 0;
    time.second -= time.second % (unit >= UNIT_SECOND   ? 1
                                  : unit == UNIT_MINUTE ? 60
                                  : unit == UNIT_HOUR   ? 3600
                                                        : DATETIME_DAY_SECONDS);
    if (unit == UNIT_WEEK)
        add_days(&time, -(int64_t)datetime_weekday(&time));
    if (unit <= UNIT_MONTH)
        time.day = 1;
    if (unit <= UNIT_QUARTER)
        time.month -= (time.month - 1) % (unit == UNIT_YEAR ? 12 : 3);
    return give(call, &time);
}

static int64_t day_of_year(const struct datetime *time)
{
    return datetime_epoch_day(time) - datetime_epoch_day(&(struct datetime){time->year, 1, 1}) + 1;
}

static int64_t extract_whole(struct datetime time, enum calendar_unit unit)
{
    /* A week belongs to the year that has its Thursday. */
    if (unit == UNIT_WEEK || unit == UNIT_ISOYEAR)
        add_days(&time, 3 - (int64_t)datetime_weekday(&time));
    switch (unit) {
    case UNIT_QUARTER:
        return (time.month + 2) / 3;
    case UNIT_MONTH:
        return time.month;
    case UNIT_WEEK:
        return (day_of_year(&time) + 6) / 7;
    case UNIT_DAY:
        return time.day;
    case UNIT_HOUR:
        return time.second / 3600;
    case UNIT_MINUTE:
        return time.second / 60 % 60;
    case UNIT_SECOND:
        return time.second % 60;
    case UNIT_MILLISECONDS:
        return time.second % 60 * INT64_C(1000);
    case UNIT_DOW:
        return (datetime_weekday(&time) + 1) % 7;
    case UNIT_ISODOW:
        return datetime_weekday(&time) + 1;
    case UNIT_DOY:
        return day_of_year(&time);
    case UNIT_EPOCH:
        return datetime_epoch_day(&time) * DATETIME_DAY_SECONDS + time.second;
    default:
        return time.year;
    }
}

const char *expr_extract(struct call *call)
{
    const enum calendar_unit unit = (enum calendar_unit)call->node->index;
    const struct datetime time = datetime_of_text(call->arguments[0].text);
    const struct decimal fraction = {
        {time.nanosecond}, DATETIME_FRACTION_DIGITS - (unit == UNIT_MILLISECONDS ? 3 : 0)};

    call->result->number = decimal_of(extract_whole(time, unit));
    if (!time.nanosecond ||
        (unit != UNIT_SECOND && unit != UNIT_MILLISECONDS && unit != UNIT_EPOCH))
        return NULL;
    return decimal_add(call->arena, call->result->number, fraction, &call->result->number);
}
