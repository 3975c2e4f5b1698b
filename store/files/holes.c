#include "files/holes.h"

int holes_add(struct holes *holes, uint64_t from, uint64_t to)
{
    if (from >= to)
        return 0;

    int err = number_list_add(&holes->bounds, from);
    if (!err && (err = number_list_add(&holes->bounds, to)))
        holes->bounds.count--;
    return err;
}

int holes_fill(struct holes *holes, uint64_t from, uint64_t to)
{
    struct number_list *bounds = &holes->bounds;
    int err = 0;

    for (size_t i = bounds->count; i && !err; i -= 2) {
        const uint64_t start = bounds->items[i - 2];
        const uint64_t end = bounds->items[i - 1];

        if (to <= start || end <= from)
            continue;
        bounds->items[i - 1] = bounds->items[--bounds->count];
        bounds->items[i - 2] = bounds->items[--bounds->count];
        err = holes_add(holes, start, from);
        if (!err)
            err = holes_add(holes, to, end);
    }
    return err;
}

void holes_release(struct holes *holes)
{
    number_list_release(&holes->bounds);
}
