/*
 * A radix sort of sort rows by key. It pads keys with zeros, so if one key is the start of
 * another, the longer one's next byte must not be zero.
 */
#ifndef LOAD_DEDUPE_SORT_H
#define LOAD_DEDUPE_SORT_H

#include "load/dedupe/sort_row.h"

/* The eight bytes of a key from `depth`, as a number; zeros past its end. */
static inline uint64_t sort_prefix(struct slice key, size_t depth)
{
    char padded[8] = {0};

    if (depth + sizeof padded <= key.size)
        return slice_word(key.data + depth);
    if (depth < key.size)
        memcpy(padded, key.data + depth, key.size - depth);
    return slice_word(padded);
}

static inline bool sort_comes_before(struct sort_item a, struct sort_item b)
{
    if (a.prefix != b.prefix)
        return a.prefix < b.prefix;
    return slice_compare(sort_row_key(a.row), sort_row_key(b.row)) < 0;
}

/* Zeroes `duplicates`, which shares its memory with the prefix that sorting used. */
static inline void sort_clear_prefixes(struct sort_item *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        items[i].duplicates = 0;
}

/*
 * The keys must share their first `depth` bytes, and each item's prefix must start from there.
 * `spare` has room for `count` items. Afterwards `duplicates` is 0 in every item.
 */
void sort_items(struct sort_item *items, struct sort_item *spare, size_t count, size_t depth,
                size_t threads);

#endif
