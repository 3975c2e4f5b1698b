#include "maintain/erase/erasure.h"

#include "base/error.h"
#include "base/memory.h"
#include "storage/table/remembered.h"

bool member_erases(const struct member *member, struct slice key)
{
    struct slice sequence;

    if (member_has_key(member) && key_is_of_version(key))
        key = definition_split_version_key(member->version->definition, key, &sequence);
    return slice_set_has(&member->keys, key);
}

static int compare_places(const struct marks *a, const struct marks *b)
{
    const uint64_t pairs[][2] = {{a->source, b->source}, {a->from, b->from}, {a->to, b->to}};

    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

static size_t seek_place(const struct erasure *erasure, const struct marks *place)
{
    size_t low = 0;

    for (size_t high = erasure->mark_count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (compare_places(erasure->marks[middle], place) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct marks *erasure_find_marks(const struct erasure *erasure, const struct marks *place)
{
    const size_t at = seek_place(erasure, place);

    return at < erasure->mark_count && compare_places(erasure->marks[at], place) == 0
               ? erasure->marks[at]
               : NULL;
}

int erasure_get_marks(struct erasure *erasure, const struct marks *place, struct marks **found)
{
    const size_t at = seek_place(erasure, place);

    if ((*found = erasure_find_marks(erasure, place)))
        return 0;
    if (memory_grow(&erasure->marks, &erasure->mark_capacity, erasure->mark_count + 1,
                    sizeof(struct marks *)) ||
        !(*found = memory_new(sizeof **found)))
        return ENOMEM;
    **found = (struct marks){place->source, place->from, place->to};
    memmove(erasure->marks + at + 1, erasure->marks + at,
            (erasure->mark_count++ - at) * sizeof(struct marks *));
    erasure->marks[at] = *found;
    return 0;
}

struct marks marks_place_of(const struct input_range *range)
{
    return range->edits ? (struct marks){range->converted, 0, range->converted_size}
                        : (struct marks){range->source, range->from, range->to};
}

void erasure_release(struct erasure *erasure)
{
    for (struct member *member; (member = erasure->target);) {
        erasure->target = member->next;
        slice_set_release(&member->keys);
        version_release(member->version);
        table_release(member->table);
        memory_free(member);
    }
    for (size_t i = 0; i < PATTERN_KINDS; i++)
        slice_set_release(&erasure->patterns[i].tuples);
    slice_set_release(&erasure->texts);
    for (size_t i = 0; i < erasure->mark_count; i++) {
        number_list_release(&erasure->marks[i]->places);
        memory_free(erasure->marks[i]);
    }
    memory_free(erasure->marks);
    number_list_release(&erasure->dirty);
}
