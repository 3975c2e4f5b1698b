/* Finds where records end, in bytes that are being added to a CSV file. */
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

/* The first record of some bytes, be it data or not. All zeros if it cannot be read. */
struct csv_first_record {
    size_t field_count;
    size_t size; /* in UTF-8, without its line end */
    bool fits;   /* as csv_record_fits says */
};

/* `input` continues a file that has this dialect. */
int csv_measure_first_record(const struct dialect *dialect, const struct read_options *options,
                             struct byte_input input, struct csv_first_record *first);

#endif
