#include "load/dedupe/splitters.h"

void ranges_init(struct ranges *ranges, const struct staged_item *sample, size_t count)
{
    struct text lowest = staged_key(sample[0].row);

    ranges->depth = text_shared_size(lowest, staged_key(sample[count - 1].row));
    memcpy(ranges->shared, lowest.data, ranges->depth);
    ranges->bounds[0] = 0;
    for (size_t i = 1; i < RANGES; i++)
        ranges->bounds[i] =
            larger(sort_prefix(staged_key(sample[count * i / RANGES].row), ranges->depth), 1);
}

size_t ranges_depth(const struct ranges *ranges, size_t range)
{
    /* These two also take the keys that start unlike the sample's. */
    return range == 0 || range == RANGES - 1 ? 0 : ranges->depth;
}

void ranges_start(const struct ranges *ranges, size_t range, struct buffer *start)
{
    start->size = 0;
    if (range == RANGES)
        return;
    buffer_add(start, ranges->shared, ranges->depth);
    /* A short key's prefix is padded with zeros. */
    for (uint64_t rest = ranges->bounds[range]; rest; rest <<= 8)
        buffer_add_char(start, (char)(rest >> 56));
}
