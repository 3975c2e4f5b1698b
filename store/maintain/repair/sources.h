/* Finds the sources that cannot be read, and empties them. */
#ifndef MAINTAIN_REPAIR_SOURCES_H
#define MAINTAIN_REPAIR_SOURCES_H

#include "maintain/repair/repair.h"

/* Copies all the blob files that can be read. `from` and `to` are the stores' directories. */
int sources_copy_files(struct repair *repair, int from, int to);

/* Fills `bad_sources`. */
int sources_mend(struct repair *repair);

#endif
