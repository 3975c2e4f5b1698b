/* Copies what is live in a segment to new ones, compressed harder, so that it can go. */
#ifndef GC_SEGMENT_REWRITE_H
#define GC_SEGMENT_REWRITE_H

#include "gc/pace.h"

/*
 * Does so if a load wrote the segment, or if much of it is garbage; with `is_thorough`, if any is.
 * Blocks and other records go to separate segments, since they are deleted at different times.
 */
int segment_rewrite(struct pace *pace, uint64_t id, bool is_thorough);

#endif
