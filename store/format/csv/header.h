/* Finds a file's header and delimiter, and so where its data starts. */
#ifndef FORMAT_CSV_HEADER_H
#define FORMAT_CSV_HEADER_H

#include "format/csv/splitter.h"

struct csv_header {
    uint64_t line;          /* 0 if the names came from the request */
    uint64_t lines_skipped; /* as in struct csv_summary */
};

/*
 * Sets the dialect's delimiter, spacing and names, and the splitter's syntax. Moves the cursor from
 * the start of the text to the start of the data.
 */
int csv_header_find(struct csv_header *header, const struct csv_request *request,
                    struct csv_splitter *splitter, struct csv_cursor *cursor,
                    struct csv_dialect *dialect);

#endif
