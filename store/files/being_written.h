/* Which of a table's files are being written. */
#ifndef FILES_BEING_WRITTEN_H
#define FILES_BEING_WRITTEN_H

#include "storage/table/table.h"

/* Lists them, newest first. `take` runs under the table's files->lock, and must not wait. */
int being_written_list(struct table *table, file_reason_fn *take, void *context);

#endif
