#include "load/read/scanned_parts.h"

#include <errno.h>

#include "base/memory.h"

int scanned_parts_add(struct scanned_parts *parts, const struct binding *binding,
                      uint64_t lines_before)
{
    struct scanned_part part = {lines_before, binding->columns->count};
    const size_t size = part.width * sizeof *part.policies;

    if (memory_grow(&parts->items, &parts->capacity, parts->count + 1, sizeof *parts->items))
        return ENOMEM;

    const struct scanned_part *last = &parts->items[max(parts->count, 1) - 1];
    const bool is_same = parts->count && last->width == part.width &&
                         memcmp(last->policies, binding->policies, size) == 0;
    part.policies = is_same ? last->policies : (void *)memory_copy(binding->policies, size);
    if (!part.policies)
        return ENOMEM;
    parts->items[parts->count++] = part;
    return 0;
}

int scanned_parts_finish(struct scanned_parts *parts)
{
    for (size_t i = 0; i < parts->count;) {
        const size_t width = parts->items[parts->count - 1].width;
        enum update_policy *old = parts->items[i].policies;
        enum update_policy *widened = memory_new(width * sizeof *widened);

        if (!widened)
            return ENOMEM;
        for (size_t column = 0; column < width; column++)
            widened[column] = column < parts->items[i].width ? old[column] : POLICY_KEEP;
        while (i < parts->count && parts->items[i].policies == old)
            parts->items[i++].policies = widened;
        memory_free(old);
    }
    return 0;
}

void scanned_parts_release(struct scanned_parts *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        if (i + 1 == parts->count || parts->items[i].policies != parts->items[i + 1].policies)
            memory_free(parts->items[i].policies);
    memory_free(parts->items);
}

const struct scanned_part *scanned_parts_find(const struct scanned_parts *parts, uint64_t place)
{
    const struct scanned_part *first = parts->items;

    for (size_t count = parts->count; count > 1; count -= count / 2)
        first += first[count / 2].lines_before < place ? count / 2 : 0;
    return first;
}
