/* Writes a clean record to the cleaner's sort buffer, formatted as in current.csv. */
#ifndef LOAD_CLEAN_EMIT_H
#define LOAD_CLEAN_EMIT_H

#include "load/clean/cleaner.h"

/* `cleaner->head` must hold the encoded key, followed by any sequence. */
int emit_row(struct cleaner *cleaner, enum sort_row_kind kind);

#endif
