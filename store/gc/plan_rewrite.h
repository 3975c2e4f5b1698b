/* Stores a plan as deltas of a key list, if most of its keys get the same decision. */
#ifndef GC_PLAN_REWRITE_H
#define GC_PLAN_REWRITE_H

#include "gc/pace.h"
#include "storage/table/version.h"

/*
 * `version` must have the batch, unexpired. Holding it keeps the plan and the key lists from
 * deletion. After a failure or a crash the plan reads as before, and can be rewritten again.
 */
int plan_rewrite(struct pace *pace, const struct version *version, const struct batch_meta *meta);

#endif
