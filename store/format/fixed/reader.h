/* Fixed width as a format: each field is at its own bytes of the record. */
#ifndef FORMAT_FIXED_READER_H
#define FORMAT_FIXED_READER_H

#include "format/request.h"

/* The request must outlive the reader. After a failure too, pass `*reader` to reader_destroy. */
int fixed_reader_open(struct reader **reader, const struct read_request *request);

/* As file_whole_records and file_add_head. */
size_t fixed_whole_records(const struct dialect *dialect, const struct read_options *options,
                           struct slice raw);
int fixed_add_head(const struct dialect *dialect, const struct read_options *options,
                   struct buffer *out);

/* Whether a line of this size has all of its fields. */
bool fixed_line_is_whole(const struct read_options *options, size_t size);

/* False if a record starts with binary bytes, which may be any: those of a BOM or of gzip too. */
bool fixed_starts_as_text(const struct read_options *options);

#endif
