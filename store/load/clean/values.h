/* The kernel that turns a column's fields into values: trimmed, null or in their stored spelling.
 */
#ifndef LOAD_CLEAN_VALUES_H
#define LOAD_CLEAN_VALUES_H

#include "load/clean/cleaner.h"

/* Sets the selected rows of `cleaner->columns[index]`. The file or the system must give the column.
 */
void values_clean(struct cleaner *cleaner, struct selection *selection, size_t index);

#endif
