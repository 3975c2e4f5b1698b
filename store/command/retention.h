/* Applies retain_days to a table that gets no batches, and so would never expire any. */
#ifndef COMMAND_RETENTION_H
#define COMMAND_RETENTION_H

#include "storage/table/table.h"

/* Adds a batch that expires what is due, if a file is. */
int retention_enforce(struct table *table);

#endif
