/* Writes a clean record to the cleaner's sort buffer, with its text as current.csv would show it.
 */
#ifndef LOAD_CLEAN_EMIT_H
#define LOAD_CLEAN_EMIT_H

#include "load/clean/cleaner.h"

/* The cleaner's head has the key, and then any sequence. */
int emit_row(struct cleaner *cleaner, enum sort_row_kind kind);

#endif
