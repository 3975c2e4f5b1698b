/*
 * Decides which of the records under a header are data. An empty line never is. Of the others, a
 * first reading leaves out blank rows, underlines, repeated headers and the like, and notes their
 * lines. A file that is read again is filtered by those notes alone.
 */
#ifndef FORMAT_CSV_FILTER_H
#define FORMAT_CSV_FILTER_H

#include "format/csv/repeated_header.h"

struct csv_filter {
    const struct read_request *request;
    const struct dialect *dialect;
    struct csv_syntax syntax;
    struct csv_repeated_header repeated_header;
    struct buffer other_lines; /* as in struct reader_summary */
};

/* The request and the dialect must outlive it. */
void csv_filter_init(struct csv_filter *filter, const struct read_request *request,
                     const struct dialect *dialect);
void csv_filter_release(struct csv_filter *filter);

/*
 * Sets `*is_data`, or refuses a record that invalidates the file. `*under_header` says whether the
 * record before was a header, and is updated. A record may be given more than once.
 */
int csv_filter_record(struct csv_filter *filter, const struct csv_record *record,
                      bool *under_header, bool *is_data);

/* How many of a run's rows, from the first, are surely data. None is just under a header. */
size_t csv_filter_run(const struct csv_filter *filter, const struct plain_run *run);

/* Adds the notes that another filter has made on the same file. */
void csv_filter_join(struct csv_filter *filter, const struct csv_filter *other);

#endif
