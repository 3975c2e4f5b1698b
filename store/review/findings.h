/* What stands out in a batch: likely accidents, and what is unusual beside the batches before it.
 */
#ifndef REVIEW_FINDINGS_H
#define REVIEW_FINDINGS_H

#include "base/json.h"
#include "review/summary.h"

enum {
    RECENT_MAX = 30
};

/* The applied deliveries before a batch, newest first. */
struct recent_batches {
    size_t count;
    struct batch_meta items[RECENT_MAX];
};

int recent_batches_load(struct recent_batches *recent, const struct table *table, uint64_t before);

/* Appends objects with `column`, `rows`, `text` and `example` to an array, the weightiest first. */
int findings_add(json_t *findings, const struct summary *summary,
                 const struct recent_batches *recent);

#endif
