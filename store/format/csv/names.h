/* Turns the fields of a header into the names of its columns. */
#ifndef FORMAT_CSV_NAMES_H
#define FORMAT_CSV_NAMES_H

#include "format/csv/record.h"

/* Adds the name of the column at `index`, given its field in the header: trimmed, or column_N. */
void csv_add_name(struct buffer *out, struct slice field, size_t index);

/* Gives a dialect that has no names yet those of the header's first `count` fields. */
int csv_names_from_header(struct dialect *dialect, const struct slice *fields, size_t count);

#endif
