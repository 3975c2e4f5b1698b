/* Finds the keys of a member that have, or have had, a wanted row. */
#ifndef MAINTAIN_ERASE_SEARCH_ROWS_H
#define MAINTAIN_ERASE_SEARCH_ROWS_H

#include "maintain/erase/pattern.h"
#include "storage/table/plan.h"

int search_rows(struct erasure *erasure, struct member *member);

/* Tests the rows of one batch's plan. Start one as {0}. */
struct plan_matcher {
    struct matcher before;
    struct matcher after;
};

/* Finish it even if this fails. Finishing is as for a matcher. */
int plan_matcher_start(struct plan_matcher *matcher, const struct erasure *erasure,
                       const struct member *member, const struct batch_meta *meta);
bool plan_matcher_wants(struct plan_matcher *matcher, const struct decision *decision);
int plan_matcher_finish(struct plan_matcher *matcher, int outcome);

#endif
