/* The ranges of a file that lie before its end and have never been written. */
#ifndef FILES_HOLES_H
#define FILES_HOLES_H

#include "base/numbers.h"

/* Start one as {0}. */
struct holes {
    struct number_list bounds; /* the start and the end of each, in no order */
};

/* The file has grown from `from` to `to` bytes, with nothing written there. */
int holes_add(struct holes *holes, uint64_t from, uint64_t to);

/* These bytes have been written, or cut off. */
int holes_fill(struct holes *holes, uint64_t from, uint64_t to);

static inline bool holes_exist(const struct holes *holes)
{
    return holes->bounds.count != 0;
}

void holes_release(struct holes *holes);

#endif
