/* Key ranges that a sample of a batch's rows falls into evenly. They cover every key. */
#ifndef LOAD_DEDUPE_SPLITTERS_H
#define LOAD_DEDUPE_SPLITTERS_H

#include "base/buffer.h"
#include "load/dedupe/sort.h"
#include "storage/kv/kv_key.h"

enum {
    RANGES = 256
};

/*
 * Range i starts where a key's prefix reaches bounds[i]. Of ranges with one bound, the last has
 * all.
 */
struct ranges {
    size_t depth;
    char shared[ENCODED_KEY_MAX]; /* the bytes before the prefix, in every key of the sample */
    uint64_t bounds[RANGES];
};

/* The sample is sorted, and not empty. */
void ranges_init(struct ranges *ranges, const struct staged_item *sample, size_t count);

static IN_LINE size_t ranges_find(const struct ranges *ranges, struct text key)
{
    if (ranges->depth) {
        int order = text_compare((struct text){key.data, smaller(key.size, ranges->depth)},
                                 (struct text){ranges->shared, ranges->depth});

        if (order)
            return order < 0 ? 0 : RANGES - 1;
    }

    uint64_t prefix = sort_prefix(key, ranges->depth);
    size_t at = 0;
#pragma GCC unroll 8
    for (size_t step = RANGES / 2; step; step /= 2)
        at += step & (0 - (size_t)(prefix >= ranges->bounds[at + step]));
    return at;
}

/* How many bytes all of the keys in a range share, at least. */
size_t ranges_depth(const struct ranges *ranges, size_t range);

/*
 * Sets `start` to the least text that falls in a range other than the first; empty, after the last.
 */
void ranges_start(const struct ranges *ranges, size_t range, struct buffer *start);

#endif
