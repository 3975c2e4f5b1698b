/* Turns the fields of a header into the names of its columns. */
#ifndef FORMAT_CSV_NAMES_H
#define FORMAT_CSV_NAMES_H

#include "format/csv/record.h"

/*
 * A header's field without the spaces around it and, as pasting files side by side leaves one,
 * without a BOM and the quotes that the BOM has hidden.
 */
struct slice csv_bare_name(const struct read_request *request, struct slice field);

/* Adds the name of the column at `index`, given its field in the header: bare, or column_N. */
void csv_add_name(const struct read_request *request, struct buffer *out, struct slice field,
                  size_t index);

/* Gives a dialect that has no names yet those of the header's first `count` fields. */
int csv_names_from_header(const struct read_request *request, struct dialect *dialect,
                          const struct slice *fields, size_t count);

/* EBADMSG if the header, at `line`, has a name twice that the table would keep. */
int csv_names_check_distinct(const struct read_request *request, const struct dialect *dialect,
                             uint64_t line);

#endif
