/*
 * A fast path for rows that need no cleaning. It checks a record batch column by column, which
 * costs a third as much, and adds its rows to the sort buffer up to the first that it is unsure of.
 * It never changes a value or rejects a row. That is left to the cleaner, which would produce
 * exactly the same sort rows.
 */
#ifndef LOAD_CLEAN_VECTOR_CLEANER_H
#define LOAD_CLEAN_VECTOR_CLEANER_H

#include "load/clean/count.h"

struct vector_cleaner;

/* `cleaner` must come from cleaner_fork. Sets NULL, without error, if the binding is unsuited. */
int vector_cleaner_new(struct vector_cleaner **vector, struct cleaner *cleaner);
void vector_cleaner_destroy(struct vector_cleaner *vector);

/* Consumes the reader's next records until one needs the full cleaner. It may consume none. */
int vector_cleaner_run(struct vector_cleaner *vector, struct csv_reader *reader,
                       struct row_count *count);

#endif
