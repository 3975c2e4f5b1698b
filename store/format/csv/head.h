/* Writes the start of a CSV file, to put before rows that were appended to one. */
#ifndef FORMAT_CSV_HEAD_H
#define FORMAT_CSV_HEAD_H

#include "format/dialect.h"

/*
 * Adds the raw bytes (encoded, and compressed, as the file is) that must stand before appended
 * records to make them a file of their own: any BOM, lines for skip_lines to skip, the header.
 */
int csv_add_head(const struct dialect *dialect, const struct read_options *options,
                 struct buffer *out);

#endif
