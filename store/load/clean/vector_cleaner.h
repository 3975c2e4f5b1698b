/*
 * A short way through the cleaner, for rows that need no cleaning. It checks a record batch column
 * by column, which costs a third as much, and stages its rows up to the first that it is not sure
 * of. It never changes a value or rejects a row: all that is left to the cleaner, which would have
 * staged these rows just the same.
 */
#ifndef LOAD_CLEAN_VECTOR_CLEANER_H
#define LOAD_CLEAN_VECTOR_CLEANER_H

#include "load/clean/count.h"

struct vector_cleaner;

/* For a cleaner that is a fork. NULL, and no error, if the table or the file rules it out. */
int vector_cleaner_new(struct vector_cleaner **vector, struct cleaner *cleaner);
void vector_cleaner_destroy(struct vector_cleaner *vector);

/* Takes the reader's next records for as long as it can, which may be not at all. */
int vector_cleaner_run(struct vector_cleaner *vector, struct csv_reader *reader,
                       struct row_count *count);

#endif
