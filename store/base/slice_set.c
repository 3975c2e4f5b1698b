#include "base/slice_set.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"

int slice_set_add(struct slice_set *set, struct slice item)
{
    if (slice_set_has(set, item) || (set->count && slice_equal(set->items[set->count - 1], item)))
        return 0;
    if (memory_grow(&set->items, &set->capacity, set->count + 1, sizeof item) ||
        !(item.data = memory_copy(item.data, item.size)))
        return ENOMEM;
    set->items[set->count++] = item;
    return 0;
}

void slice_set_release(struct slice_set *set)
{
    while (set->count)
        memory_free((char *)set->items[--set->count].data);
    memory_free(set->items);
    *set = (struct slice_set){0};
}

static int compare(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

void slice_set_sort(struct slice_set *set)
{
    if (set->sorted == set->count)
        return;
    qsort(set->items, set->count, sizeof *set->items, compare);
    set->sorted = 1;
    for (size_t i = 1; i < set->count; i++) {
        if (slice_equal(set->items[i], set->items[set->sorted - 1]))
            memory_free((char *)set->items[i].data);
        else
            set->items[set->sorted++] = set->items[i];
    }
    set->count = set->sorted;
}

size_t slice_set_seek(const struct slice_set *set, struct slice item)
{
    size_t low = 0;

    for (size_t high = set->sorted; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (slice_compare(set->items[middle], item) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool slice_set_has(const struct slice_set *set, struct slice item)
{
    const size_t place = slice_set_seek(set, item);

    return place < set->sorted && slice_equal(set->items[place], item);
}
