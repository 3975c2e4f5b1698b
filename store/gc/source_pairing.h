/* Finds the earlier file that a batch's file repeats, and makes the earlier one a delta of it. */
#ifndef GC_SOURCE_PAIRING_H
#define GC_SOURCE_PAIRING_H

#include "gc/pace.h"
#include "storage/table/batch.h"

/* Expired batches count too, since their files may still be in staging/. */
int source_pair_batch(struct pace *pace, const struct table *table, const struct batch *batch);

#endif
