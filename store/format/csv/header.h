/* Finds a file's header and delimiter, and so where its data starts. */
#ifndef FORMAT_CSV_HEADER_H
#define FORMAT_CSV_HEADER_H

#include "format/csv/splitter.h"

/*
 * Sets the dialect's delimiter, spacing and names, and the splitter's syntax. Fills in `layout`,
 * but for its records and digest.
 */
int csv_header_find(struct data_layout *layout, const struct read_request *request,
                    struct csv_splitter *splitter, struct dialect *dialect);

#endif
