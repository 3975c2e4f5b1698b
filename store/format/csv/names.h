/* Gives a dialect that has no names yet its own copy of some. */
#ifndef FORMAT_CSV_NAMES_H
#define FORMAT_CSV_NAMES_H

#include "format/csv/dialect.h"

int csv_names_copy(struct csv_dialect *dialect, const struct slice *names, size_t count);

/* Takes each name as csv_add_name spells it. */
int csv_names_from_header(struct csv_dialect *dialect, const struct slice *fields, size_t count);

/* Adds the name of the column at `index`, given its field in the header: trimmed, or column_N. */
void csv_add_name(struct buffer *out, struct slice field, size_t index);

#endif
