/* Turns each record into a staged row, or into a reject that says what is wrong with it. */
#ifndef LOAD_CLEAN_H
#define LOAD_CLEAN_H

#include "base/clock.h"
#include "db/rejects.h"
#include "db/version.h"
#include "load/binding.h"
#include "load/dedupe.h"

/* Set the first group of members, zero the rest, and call cleaner_start. */
struct cleaner {
    const struct binding *binding;
    const struct version *version;
    struct dedupe *dedupe;
    struct text file_name;
    struct clock_text commit_time;
    struct clock_text event_time;

    uint64_t sequence_kinds; /* as in struct habits */
    uint64_t ordinal;        /* the next row's key, in an append-only table */
    struct buffer highest;   /* sequence, of a snapshot */

    struct number_list busy;       /* the cells that are given, and not taken as written */
    struct number_list undetected; /* the text columns whose values have all fitted some type */

    /* About the record in hand. */
    const struct csv_record *record;
    uint64_t row_number;
    struct reject reject; /* has an error if the record was rejected */
    struct buffer message;
    struct text *values; /* for each cell that is not taken as written */
    char *scratch;       /* VALUE_MAX for each cell */
    bool is_altered;     /* some value differs from its field */
    struct buffer key;
    struct buffer sequence;
    struct buffer unseen;
    char row_number_text[24];
    struct finder finder;
};

int cleaner_start(struct cleaner *cleaner);
void cleaner_release(struct cleaner *cleaner);

/* Stages the record, or sets `cleaner->reject`. An error is the system's, never the record's. */
int cleaner_take(struct cleaner *cleaner, const struct csv_record *record, uint64_t row_number);

/* Adds the values of an encoded sequence, for people. */
void sequence_describe(const struct binding *binding, uint64_t kinds, struct text sequence,
                       struct buffer *out);

#endif
