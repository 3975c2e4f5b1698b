/* CSV as a format: gathers the records of a csv_reader into record batches. */
#ifndef FORMAT_CSV_BATCHES_H
#define FORMAT_CSV_BATCHES_H

#include "format/csv/reader.h"
#include "format/reader.h"

/* `csv` must outlive the reader. With `pads_short_rows`, too few fields are not a fault. */
int csv_batches_open(struct reader **reader, struct csv_reader *csv, bool pads_short_rows);

#endif
