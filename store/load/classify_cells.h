/* Decides the keys whose rows are cells: those of a partial table, and versions. */
#ifndef LOAD_CLASSIFY_CELLS_H
#define LOAD_CLASSIFY_CELLS_H

#include "load/classify.h"

/* Both are like classify, and need a winner and `room->rows`. */
int classify_partial(const struct classifier *classifier, const struct entry *stored,
                     const struct sort_item *winner, struct merge_room *room,
                     struct merge_result *result);
int classify_version(const struct classifier *classifier, const struct entry *stored,
                     const struct sort_item *winner, struct merge_room *room,
                     struct merge_result *result);

#endif
