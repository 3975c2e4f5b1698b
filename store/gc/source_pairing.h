/* Finds the earlier file that a batch's file repeats, and makes the earlier one a delta of it. */
#ifndef GC_SOURCE_PAIRING_H
#define GC_SOURCE_PAIRING_H

#include "gc/pace.h"
#include "storage/table/version.h"

/* `version` must have the batch, unexpired. Holding it keeps the sources from deletion. */
int source_pair_batch(struct pace *pace, const struct version *version, const struct batch *batch);

#endif
