/* CSV as a format: gathers the records of a csv_reader into record batches. */
#ifndef FORMAT_CSV_BATCHES_H
#define FORMAT_CSV_BATCHES_H

#include "format/request.h"

/* Adds to a batch what only the maker of the CSV text knows. `faults` has room for each row's. */
typedef void csv_annotate_fn(struct record_batch *batch, struct record_fault *faults,
                             const struct dialect *header);

/* The request must outlive the reader. With `annotate`, its batches have `typed`. */
int csv_batches_open(struct reader **reader, const struct read_request *request,
                     csv_annotate_fn *annotate);

#endif
