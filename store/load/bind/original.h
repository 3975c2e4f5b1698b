/* How a file was read when it was first delivered, so that an undo can read it in the same way. */
#ifndef LOAD_BIND_ORIGINAL_H
#define LOAD_BIND_ORIGINAL_H

#include "storage/table/version.h"

/* Start one as {0}. */
struct original {
    uint64_t number; /* the batch that first delivered the file */
    uint64_t latest; /* and the one that last did */

    /* As they were just before the first. */
    struct definition *definition;
    struct column_set *columns;

    struct projection to_now; /* from the columns just after it */
};

/* For a delivery that is in effect in `now`. Release it even if this fails. */
int original_load(struct original *original, const struct version *now,
                  const struct batch_meta *delivery);
void original_release(struct original *original);

#endif
