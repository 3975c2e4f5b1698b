/* Checks the trailer: a last line that shows that the file is complete. */
#ifndef FORMAT_TRAILER_H
#define FORMAT_TRAILER_H

#include "format/csv/record.h"

/*
 * EBADMSG unless `last`, the file's last record, fits a pattern like "TRL,{rows}" with `rows` as
 * its count. `last` is NULL if the file has no records.
 */
int trailer_check(const char *pattern, const struct csv_record *last, char delimiter,
                  uint64_t rows);

#endif
