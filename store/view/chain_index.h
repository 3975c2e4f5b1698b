/* What a view knows of the chain that it walked last: see chain.h. */
#ifndef VIEW_CHAIN_INDEX_H
#define VIEW_CHAIN_INDEX_H

#include "base/buffer.h"
#include "base/numbers.h"

/* Start one as {0}. */
struct chain_index {
    struct buffer key;          /* empty unless that chain is long */
    uint64_t size;              /* in bytes, of all the chain's lines */
    uint64_t stride;            /* how many decisions a segment has */
    struct number_list marks;   /* the newest batch of each segment, newest first */
    struct number_list segment; /* the batches of one segment, newest first */
    struct number_list starts;  /* a short chain's line offsets, for reversing the lines */
};

size_t chain_index_footprint(const struct chain_index *index);
void chain_index_release(struct chain_index *index);

#endif
