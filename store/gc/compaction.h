/*
 * Compaction stores in less space what loads have stored quickly. It changes nothing that can be
 * read, and each of its steps ends in an update, so a crash only leaves work for the next run.
 */
#ifndef GC_COMPACTION_H
#define GC_COMPACTION_H

#include "storage/table/table.h"

/*
 * One run. In the background it gives way to large loads, leaves a little garbage in segments, and
 * passes over what an earlier run has found damaged. Otherwise it does all there is to do.
 */
int compaction_run(struct store *store, bool is_in_background);

#endif
