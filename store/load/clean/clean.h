/* Turns each record into a sort row, or into a reject that says what is wrong with it. */
#ifndef LOAD_CLEAN_CLEAN_H
#define LOAD_CLEAN_CLEAN_H

#include "load/clean/cleaner.h"

/* Release it even if this fails. */
int cleaner_start(struct cleaner *cleaner, const struct cleaning *cleaning,
                  struct sort_buffer *sort_buffer);
void cleaner_release(struct cleaner *cleaner);

/* Whether the records to come can be cleaned in any order, and without their numbers. */
bool cleaner_can_fork(const struct cleaner *cleaner);

/* Starts a cleaner for another thread; and, once that has ended, takes over what it has learnt. */
int cleaner_fork(struct cleaner *fork, const struct cleaner *parent,
                 struct sort_buffer *sort_buffer);
void cleaner_join(struct cleaner *parent, const struct cleaner *fork);

/* Stages the record, or sets `cleaner->reject`. An error is the system's, never the record's. */
int cleaner_take(struct cleaner *cleaner, const struct csv_record *record, uint64_t row_number);

#endif
