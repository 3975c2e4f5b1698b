/*
 * Passes over records without splitting them, several times as fast as the scanner. It goes only as
 * far as counting quotes is sure to find the line ends that the general reader would.
 */
#ifndef FORMAT_CSV_CHUNKER_H
#define FORMAT_CSV_CHUNKER_H

#include "format/csv/syntax.h"

/*
 * `text` starts at a record. Gives the start of a record near its end that is whole in it, line end
 * and all; or else its own start.
 */
struct csv_cursor csv_find_chunk_end(const struct csv_syntax *syntax, struct slice text);

#endif
