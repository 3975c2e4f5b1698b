#include "load/dedupe/sort.h"

#include <pthread.h>

#include "base/parallel.h"

enum {
    INSERTION_SORT_MAX = 32, /* up to this many items, insertion sort is faster */
    WIDE_DIGIT_MIN = 2048,   /* from this many items, a wide digit pays off */
    NARROW_BITS = 8,
    WIDE_BITS = 12,
    AHEAD = 8,
    SHARE_MIN = 4096, /* the fewest items that a thread takes at once */
};

/* Items whose keys share their first `depth` bytes. `spare` has room for as many items. */
struct range {
    struct sort_item *items;
    struct sort_item *spare;
    size_t count;
    size_t depth;
};

static void sort_by_insertion(struct sort_item *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct sort_item item = items[i];
        size_t at = i;

        for (; at && sort_comes_before(item, items[at - 1]); at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Advances `depth` until prefixes differ. Returns the differing bits; 0 if all keys are equal. */
static uint64_t find_difference(struct range *range)
{
    struct sort_item *items = range->items;

    for (;;) {
        uint64_t difference = 0;

        for (size_t i = 1; i < range->count; i++)
            difference |= items[i].prefix ^ items[0].prefix;
        if (difference || range->depth + sizeof difference > items[0].row->key_size)
            return difference;

        range->depth += sizeof difference;
        for (size_t i = 0; i < range->count; i++) {
            if (i + AHEAD < range->count)
                __builtin_prefetch(items[i + AHEAD].row->bytes + range->depth);
            items[i].prefix = sort_prefix(sort_row_key(items[i].row), range->depth);
        }
    }
}

/*
 * Orders a range by the highest digit that differs, and returns that digit's shift in the prefix.
 * It is not inlined, so that its array of counts is off the stack while sort_range recurses.
 */
static NOINLINE unsigned distribute(const struct range *range, uint64_t difference)
{
    unsigned bits = range->count >= WIDE_DIGIT_MIN ? WIDE_BITS : NARROW_BITS;
    unsigned width = 64 - (unsigned)__builtin_clzll(difference);
    unsigned shift = width > bits ? width - bits : 0;
    size_t digits = (size_t)1 << bits;
    size_t places[1 << WIDE_BITS];

    memset(places, 0, digits * sizeof *places);
    for (size_t i = 0; i < range->count; i++)
        places[range->items[i].prefix >> shift & (digits - 1)]++;
    for (size_t digit = 0, place = 0; digit < digits; digit++) {
        size_t count = places[digit];

        places[digit] = place;
        place += count;
    }
    for (size_t i = 0; i < range->count; i++)
        range->spare[places[range->items[i].prefix >> shift & (digits - 1)]++] = range->items[i];
    memcpy(range->items, range->spare, range->count * sizeof *range->items);
    return shift;
}

/* Takes whole buckets off the front of a distributed range, until it has `least` items. */
static struct range take_buckets(struct range *rest, unsigned shift, size_t least)
{
    struct range taken = *rest;

    taken.count = min(least, rest->count);
    uint64_t last = rest->items[taken.count - 1].prefix >> shift;
    while (taken.count < rest->count && rest->items[taken.count].prefix >> shift == last)
        taken.count++;
    rest->items += taken.count;
    rest->spare += taken.count;
    rest->count -= taken.count;
    return taken;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level takes at least a byte of a bounded key. */
static void sort_range(struct range range)
{
    if (range.count <= INSERTION_SORT_MAX) {
        sort_by_insertion(range.items, range.count);
        return;
    }

    uint64_t difference = find_difference(&range);
    if (!difference)
        return;
    unsigned shift = distribute(&range, difference);
    while (range.count)
        sort_range(take_buckets(&range, shift, 1));
}

struct sharing {
    pthread_mutex_t lock;
    struct range rest;
    unsigned shift;
};

static int sort_shares(void *context)
{
    struct sharing *sharing = context;

    for (;;) {
        struct range share = {0};

        pthread_mutex_lock(&sharing->lock);
        if (sharing->rest.count)
            share = take_buckets(&sharing->rest, sharing->shift, SHARE_MIN);
        pthread_mutex_unlock(&sharing->lock);
        if (!share.count)
            return 0;
        sort_range(share);
        sort_clear_prefixes(share.items, share.count);
    }
}

void sort_items(struct sort_item *items, struct sort_item *spare, size_t count, size_t depth,
                size_t threads)
{
    struct sharing sharing = {.rest = {items, spare, count, depth}};
    uint64_t difference = count > SHARE_MIN ? find_difference(&sharing.rest) : 0;

    if (difference) {
        sharing.shift = distribute(&sharing.rest, difference);
        parallel_run(threads, sort_shares, &sharing);
    } else {
        sort_range(sharing.rest);
        sort_clear_prefixes(items, count);
    }
}
