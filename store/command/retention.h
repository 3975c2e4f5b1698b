/* Applies retain_days to a table that gets no batches, and so would never expire any. */
#ifndef COMMAND_RETENTION_H
#define COMMAND_RETENTION_H

#include "storage/table/table.h"

/* Adds a batch that expires what is due, if the table has been idle a day and a file is due. */
int retention_enforce(struct table *table);

#endif
