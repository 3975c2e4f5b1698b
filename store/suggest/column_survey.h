/* Learns which types, under which options, all of a column's values fit. */
#ifndef SUGGEST_COLUMN_SURVEY_H
#define SUGGEST_COLUMN_SURVEY_H

#include "value/currency.h"

/* Each is a type together with the option that it needs. */
enum fit {
    FIT_BIGINT = 1,
    FIT_BOOLEAN = 2,
    FIT_POINT = 4, /* numbers, with decimal_mark = '.' */
    FIT_COMMA = 8,
    FIT_DMY = 16, /* dates or timestamps, with date_order = 'dmy' */
    FIT_MDY = 32,
};

/* Start one as {0}, and set the name. */
struct column_survey {
    struct slice name;
    size_t files;     /* how many have it */
    bool is_repeated; /* a file has its name twice */

    uint64_t values;
    unsigned misfits; /* the `enum fit`s that some value does not fit */
    bool needs_mark;  /* some number is not the same under both marks */
    bool needs_order; /* likewise for dates */
    bool has_time;
    bool has_leading_zero;
    bool is_unfit_for_key; /* some value is empty, or long */
    unsigned scales[2];    /* the most decimal places, with each mark */
    char currency[CURRENCY_SIZE];
};

/* `is_typed`: the file says that the field is a number or a date. */
void column_survey_add(struct column_survey *survey, struct slice field, bool is_typed);

/* The narrowest type that is sure under these options. `*doubt` is a remark on it, or NULL. */
struct type column_survey_type(const struct column_survey *survey,
                               const struct value_options *options, const char **doubt);

/* Sets the options that some columns call for, and no column's values contradict. */
struct value_options column_survey_options(const struct column_survey *surveys, size_t count);

#endif
