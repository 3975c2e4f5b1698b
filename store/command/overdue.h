/* Tells the store's on_batch when a table becomes overdue. */
#ifndef COMMAND_OVERDUE_H
#define COMMAND_OVERDUE_H

#include "storage/table/table.h"

/*
 * Announces the table if it is overdue, unless that has been done since it became so. Only one
 * thread may call it. A crash can make it announce twice, and so can a remount in formats 1 and 2.
 */
int overdue_check(struct table *table);

#endif
