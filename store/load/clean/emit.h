/* The last kernel: writes rows to the sort buffer, with their text as current.csv would show it. */
#ifndef LOAD_CLEAN_EMIT_H
#define LOAD_CLEAN_EMIT_H

#include "load/clean/cleaner.h"

/* The selected rows have keys. A rejected one is left out, or in a snapshot only keeps its key from
 * being deleted. */
int emit_rows(struct cleaner *cleaner, const struct selection *selection);

#endif
