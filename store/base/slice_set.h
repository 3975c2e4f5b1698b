/* A set of byte strings, which is filled and then searched. It copies them. Start one as {0}. */
#ifndef BASE_SLICE_SET_H
#define BASE_SLICE_SET_H

#include "base/slice.h"

struct slice_set {
    struct slice *items; /* in order, up to `sorted` */
    size_t count;
    size_t capacity;
    size_t sorted;
};

int slice_set_add(struct slice_set *set, struct slice item);
void slice_set_release(struct slice_set *set);

/* The searches see only what was added before this. */
void slice_set_sort(struct slice_set *set);

/* The place of the first item that is not before `item`. */
size_t slice_set_seek(const struct slice_set *set, struct slice item);
bool slice_set_has(const struct slice_set *set, struct slice item);

#endif
