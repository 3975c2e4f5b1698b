/* Writes a clean row as cells, which tell a column that it does not give from an empty one. */
#ifndef LOAD_CLEAN_CELLS_H
#define LOAD_CLEAN_CELLS_H

#include "load/clean/cleaner.h"

/* They take no more room than the row's text could. See storage/table/remembered.h. */
size_t cells_write(const struct cleaner *cleaner, size_t row, char *start);

/*
 * In a partial table: whether a record gives too little for an expression. It does if none of the
 * inputs has a value; and with `keep`, if any says to keep, or is missing outside coalesce.
 */
bool cells_lack_input(const struct cleaner *cleaner, size_t row, uint32_t root);

#endif
