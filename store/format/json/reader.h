/* JSON as a format: an object on each line, or one array of objects. */
#ifndef FORMAT_JSON_READER_H
#define FORMAT_JSON_READER_H

#include "format/request.h"

/*
 * The fields are those of the first chunk of records, unless the request has names: then they are
 * those. The request must outlive the reader. After a failure too, pass `*reader` to
 * reader_destroy.
 */
int json_reader_open(struct reader **reader, const struct read_request *request);

/* Reads a whole file only to find all of its fields, and gives `dialect` their names. */
int json_find_names(const struct read_request *request, struct dialect *dialect);

/* As file_whole_records and file_add_head. */
size_t json_whole_records(const struct dialect *dialect, const struct read_options *options,
                          struct slice raw);
int json_add_head(const struct dialect *dialect, const struct read_options *options,
                  struct buffer *out);

#endif
