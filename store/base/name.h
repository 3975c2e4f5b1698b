/* Looks up column names: by exact match first, then ignoring case, spaces, `_` and `-`. */
#ifndef BASE_NAME_H
#define BASE_NAME_H

#include "base/slice.h"

#define NAME_UNKNOWN SIZE_MAX
#define NAME_AMBIGUOUS (SIZE_MAX - 1)

bool name_matches_loosely(struct slice a, struct slice b);

/* A hash table from names to values. It borrows the names. Initialize it with {0}. */
struct name_index {
    struct name_slot *slots;
    size_t capacity;
    size_t count;
};

/* Adding a name that is there already, exactly, changes nothing. */
int name_index_add(struct name_index *index, struct slice name, size_t value);

/* The value of exactly this name, or NAME_UNKNOWN. */
size_t name_index_find_exact(const struct name_index *index, struct slice name);

/* Tries an exact match, then a loose one. NAME_AMBIGUOUS if loose matches differ in value. */
size_t name_index_find(const struct name_index *index, struct slice name);

void name_index_release(struct name_index *index);

#endif
