/*
 * Skips records without splitting them into fields, several times as fast as the scanner. It goes
 * only as far as counting quotes is sure to find the same line ends as the general reader.
 */
#ifndef FORMAT_CSV_CHUNKER_H
#define FORMAT_CSV_CHUNKER_H

#include "format/csv/syntax.h"

/*
 * `text` must start at a record. Returns the start of a record near the end of `text` that is
 * complete, including its line end, or offset 0 if it finds none.
 */
struct csv_cursor csv_find_chunk_end(const struct csv_syntax *syntax, struct slice text);

#endif
