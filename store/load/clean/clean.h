/* Turns each record into a sort row, or into a reject that says what is wrong with it. */
#ifndef LOAD_CLEAN_CLEAN_H
#define LOAD_CLEAN_CLEAN_H

#include "load/clean/cleaner.h"

/* Release it even if this fails. */
int cleaner_start(struct cleaner *cleaner, const struct cleaning *cleaning,
                  struct sort_buffer *sort_buffer);
void cleaner_release(struct cleaner *cleaner);

/* Whether the remaining records can be cleaned in any order, without their row numbers. */
bool cleaner_can_fork(const struct cleaner *cleaner);

/* Fork starts a cleaner for another thread. Join merges what it inferred back into the parent. */
int cleaner_fork(struct cleaner *fork, const struct cleaner *parent,
                 struct sort_buffer *sort_buffer);
void cleaner_join(struct cleaner *parent, const struct cleaner *fork);

/* Adds the record to the sort buffer, or sets `cleaner->reject`. A bad record is not an error. */
int cleaner_take(struct cleaner *cleaner, const struct csv_record *record, uint64_t row_number);

#endif
