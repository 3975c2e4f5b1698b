#include "load/dedupe/splitters.h"

void splitters_init(struct splitters *splitters, const struct sort_item *sample, size_t count)
{
    struct slice lowest = sort_row_key(sample[0].row);

    splitters->depth = slice_shared_size(lowest, sort_row_key(sample[count - 1].row));
    memcpy(splitters->shared, lowest.data, splitters->depth);
    splitters->bounds[0] = 0;
    for (size_t i = 1; i < BUCKETS; i++)
        splitters->bounds[i] =
            max(sort_prefix(sort_row_key(sample[count * i / BUCKETS].row), splitters->depth), 1);
}

size_t splitters_depth(const struct splitters *splitters, size_t range)
{
    /* The first and last ranges also take the keys that lack the sample's shared bytes. */
    return range == 0 || range == BUCKETS - 1 ? 0 : splitters->depth;
}

void splitters_start(const struct splitters *splitters, size_t range, struct buffer *start)
{
    start->size = 0;
    if (range == BUCKETS)
        return;
    buffer_add(start, splitters->shared, splitters->depth);
    /* Leave out trailing zeros, which are only the padding of a short key's prefix. */
    for (uint64_t rest = splitters->bounds[range]; rest; rest <<= 8)
        buffer_add_char(start, (char)(rest >> 56));
}
