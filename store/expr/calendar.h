/* The functions of dates and timestamps. */
#ifndef EXPR_CALENDAR_H
#define EXPR_CALENDAR_H

#include "expr/call.h"

/* These numbers are stored. Those up to UNIT_MILLISECONDS serve date_trunc too. */
enum calendar_unit {
    UNIT_YEAR,
    UNIT_QUARTER,
    UNIT_MONTH,
    UNIT_WEEK,
    UNIT_DAY,
    UNIT_HOUR,
    UNIT_MINUTE,
    UNIT_SECOND,
    UNIT_MILLISECONDS,
    UNIT_DOW,
    UNIT_ISODOW,
    UNIT_DOY,
    UNIT_ISOYEAR,
    UNIT_EPOCH,
};

/* Their names, in that order. */
#define CALENDAR_TRUNC_UNITS "year|quarter|month|week|day|hour|minute|second|milliseconds"
#define CALENDAR_UNITS CALENDAR_TRUNC_UNITS "|dow|isodow|doy|isoyear|epoch"

function_fn expr_add_days;
function_fn expr_days_between;
function_fn expr_date_trunc;
function_fn expr_extract;

#endif
