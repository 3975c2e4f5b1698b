/* Writes a clean row as cells, which tell a column that it does not give from an empty one. */
#ifndef LOAD_CLEAN_CELLS_H
#define LOAD_CLEAN_CELLS_H

#include "load/clean/cleaner.h"

/* They take no more room than the row's text could. See storage/table/remembered.h. */
size_t cells_write(const struct cleaner *cleaner, size_t row, char *start);

#endif
