/* An open-addressed table, hashed by the loose spelling so that one probe finds every match. */
#include "base/name.h"

#include <errno.h>

#include "base/memory.h"

enum {
    FIRST_CAPACITY = 16,
};

struct name_slot {
    bool used;
    uint64_t hash;
    struct slice name;
    size_t value;
};

/* Takes the next character other than a space, `_` or `-`, in lower case; -1 at the end. */
static int take_significant(struct slice *name)
{
    while (name->size) {
        char c = name->data[0];

        *name = slice_after(*name, 1);
        if (c != ' ' && c != '_' && c != '-')
            return (unsigned char)char_lower(c);
    }
    return -1;
}

bool name_matches_loosely(struct slice a, struct slice b)
{
    for (;;) {
        int c = take_significant(&a);

        if (c != take_significant(&b))
            return false;
        if (c < 0)
            return true;
    }
}

/* FNV-1a, with its better-mixed half folded into the bits that choose a slot. */
static uint64_t hash_loosely(struct slice name)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);

    for (int c = take_significant(&name); c >= 0; c = take_significant(&name))
        hash = (hash ^ (unsigned)c) * UINT64_C(0x100000001B3);
    return hash ^ hash >> 32;
}

static struct name_slot *slot_at(const struct name_index *index, uint64_t place)
{
    return &index->slots[place & (index->capacity - 1)];
}

/* The slot that has exactly this name, or else the free one where it belongs. */
static struct name_slot *find_slot(const struct name_index *index, struct slice name, uint64_t hash)
{
    for (uint64_t place = hash;; place++) {
        struct name_slot *slot = slot_at(index, place);

        if (!slot->used || (slot->hash == hash && slice_equal(slot->name, name)))
            return slot;
    }
}

static int grow(struct name_index *index)
{
    struct name_index grown = *index;

    grown.capacity = index->capacity ? 2 * index->capacity : FIRST_CAPACITY;
    grown.slots = memory_zeroed(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return ENOMEM;
    for (size_t i = 0; i < index->capacity; i++) {
        const struct name_slot *slot = &index->slots[i];

        if (slot->used)
            *find_slot(&grown, slot->name, slot->hash) = *slot;
    }
    memory_free(index->slots);
    *index = grown;
    return 0;
}

int name_index_add(struct name_index *index, struct slice name, size_t value)
{
    if (2 * index->count >= index->capacity && grow(index) != 0)
        return ENOMEM;

    uint64_t hash = hash_loosely(name);
    struct name_slot *slot = find_slot(index, name, hash);

    if (!slot->used) {
        *slot = (struct name_slot){true, hash, name, value};
        index->count++;
    }
    return 0;
}

size_t name_index_find_exact(const struct name_index *index, struct slice name)
{
    const struct name_slot *slot = index->count ? find_slot(index, name, hash_loosely(name)) : NULL;

    return slot && slot->used ? slot->value : NAME_UNKNOWN;
}

size_t name_index_find(const struct name_index *index, struct slice name)
{
    uint64_t hash = hash_loosely(name);
    size_t found = NAME_UNKNOWN;

    for (uint64_t place = hash; index->count && slot_at(index, place)->used; place++) {
        const struct name_slot *slot = slot_at(index, place);

        if (slot->hash != hash)
            continue;
        if (slice_equal(slot->name, name))
            return slot->value;
        if (found != NAME_AMBIGUOUS && found != slot->value &&
            name_matches_loosely(slot->name, name))
            found = found == NAME_UNKNOWN ? slot->value : NAME_AMBIGUOUS;
    }
    return found;
}

void name_index_release(struct name_index *index)
{
    memory_free(index->slots);
    *index = (struct name_index){0};
}
