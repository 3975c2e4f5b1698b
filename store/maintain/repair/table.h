/* Mends one table of the copy, and says in a batch of its own what it has lost. */
#ifndef MAINTAIN_REPAIR_TABLE_H
#define MAINTAIN_REPAIR_TABLE_H

#include "maintain/repair/repair.h"

/* The table may have failed to open. Its published version is out of date afterwards. */
int table_mend(struct repair *repair, struct table *table);

#endif
