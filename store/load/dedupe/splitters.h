/* Key ranges that a sample of a batch's rows falls into evenly. They cover every key. */
#ifndef LOAD_DEDUPE_SPLITTERS_H
#define LOAD_DEDUPE_SPLITTERS_H

#include "base/buffer.h"
#include "load/dedupe/sort.h"
#include "storage/kv/kv_key.h"

enum {
    BUCKETS = 256
};

/*
 * Range i starts where a key's prefix reaches bounds[i]. Of ranges with one bound, the last has
 * all.
 */
struct splitters {
    size_t depth;
    char shared[ENCODED_KEY_MAX]; /* the bytes before the prefix, in every key of the sample */
    uint64_t bounds[BUCKETS];
};

/* The sample is sorted, and not empty. */
void splitters_init(struct splitters *splitters, const struct sort_item *sample, size_t count);

static ALWAYS_INLINE size_t splitters_find(const struct splitters *splitters, struct slice key)
{
    if (splitters->depth) {
        int order = slice_compare((struct slice){key.data, min(key.size, splitters->depth)},
                                  (struct slice){splitters->shared, splitters->depth});

        if (order)
            return order < 0 ? 0 : BUCKETS - 1;
    }

    uint64_t prefix = sort_prefix(key, splitters->depth);
    size_t at = 0;
#pragma GCC unroll 8
    for (size_t step = BUCKETS / 2; step; step /= 2)
        at += step & (0 - (size_t)(prefix >= splitters->bounds[at + step]));
    return at;
}

/* How many bytes all of the keys in a range share, at least. */
size_t splitters_depth(const struct splitters *splitters, size_t range);

/*
 * Sets `start` to the least text that falls in a range other than the first; empty, after the last.
 */
void splitters_start(const struct splitters *splitters, size_t range, struct buffer *start);

#endif
