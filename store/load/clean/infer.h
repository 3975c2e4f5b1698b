/* Notes which types the values of a file's text columns would fit, for columns.csv. */
#ifndef LOAD_CLEAN_INFER_H
#define LOAD_CLEAN_INFER_H

#include "load/bind/binding.h"
#include "value/detect.h"

struct surveyed {
    size_t column;
    size_t field; /* that is its value as written, or NO_FIELD */
    unsigned findings;
};

/* One thread's. Start one as {0}. */
struct survey {
    struct surveyed *columns;
    size_t count;
    size_t open; /* how many of them, from the first, have had only values that fit some type */
};

int survey_start(struct survey *survey, const struct binding *binding);
void survey_release(struct survey *survey);

/* `values` has those of the cells that are not taken as written. */
void survey_row(struct survey *survey, const struct text *fields, const struct text *values);

/* The same for the rows of a sheet that needed no cleaning, but for those marked in `is_delete`. */
void survey_sheet(struct survey *survey, const struct binding *binding,
                  const struct csv_sheet *sheet, const bool *is_delete);

/* Adds what it has found to the binding's columns. One thread at a time. */
void survey_report(const struct survey *survey, const struct binding *binding);

#endif
