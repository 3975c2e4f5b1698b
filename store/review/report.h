/*
 * All that a person needs to judge a batch, as the JSON that docs/review.md describes. report.html
 * and `upsertfs plan` are both drawn from it, so they cannot disagree.
 */
#ifndef REVIEW_REPORT_H
#define REVIEW_REPORT_H

#include "base/json.h"
#include "storage/table/version.h"

/* The batch must have planned rows. `waiting` is where its file waits to be approved, or "". */
int report_make(const struct version *version, const struct batch *batch, const char *waiting,
                json_t **report);

#endif
