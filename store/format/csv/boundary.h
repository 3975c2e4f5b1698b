/* Finds where the last whole record ends, in bytes that a writer has not finished with. */
#ifndef FORMAT_CSV_BOUNDARY_H
#define FORMAT_CSV_BOUNDARY_H

#include "format/dialect.h"

/*
 * How many of the leading raw bytes are whole records, line end included, given that `raw` starts
 * at a record. A line end inside quotes ends no record. 0 for compressed bytes. `dialect` is NULL
 * when `raw` is the start of a file.
 */
size_t csv_whole_records(const struct dialect *dialect, const struct read_options *options,
                         struct slice raw);

#endif
