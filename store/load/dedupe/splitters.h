/* Divides all possible keys into ranges that split a sample of a batch's rows evenly. */
#ifndef LOAD_DEDUPE_SPLITTERS_H
#define LOAD_DEDUPE_SPLITTERS_H

#include "base/buffer.h"
#include "load/dedupe/sort.h"
#include "storage/kv/kv_key.h"

enum {
    BUCKETS = 256
};

/*
 * Range i holds the keys whose prefix (see sort_prefix) is at least bounds[i] and below the next
 * bound. So if several ranges have the same bound, all but the last of them are empty.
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

/* Sets `start` to the lowest key of `range`, which is not 0; to empty if `range` is BUCKETS. */
void splitters_start(const struct splitters *splitters, size_t range, struct buffer *start);

#endif
