/* Keeps a run of compaction out of the way of loads, and ends it when the store is closing. */
#ifndef GC_PACE_H
#define GC_PACE_H

#include "storage/table/table.h"

struct pace {
    struct store *store;
    uint64_t patience; /* how much longer it may wait in all, so that loads cannot starve it */
};

/* Call it between small steps. It waits while large loads run. ECANCELED if the run is to end. */
int pace_yield(struct pace *pace);

#endif
