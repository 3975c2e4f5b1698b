#include "load/clean/scope.h"

#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "format/csv/writer.h"
#include "value/key.h"

void scope_release(struct scope *scope)
{
    if (scope->reserved)
        budget_give_back(scope->budget, scope->reserved);
    buffer_release(&scope->texts);
    buffer_release(&scope->start_bytes);
    memory_free(scope->regions);
    memory_free(scope->slots);
    memory_free(scope->starts);
}

/* Ends the field that starts at `start`. A uuid is the same in either letter case. */
static void end_field(const struct bound_column *column, size_t start, struct buffer *name)
{
    if (column->collation == COLLATION_UUID &&
        collation_is_uuid(slice_after(buffer_slice(name), start)))
        for (size_t i = start; i < name->size; i++)
            name->data[i] = char_lower(name->data[i]);
    buffer_add_char(name, ',');
}

void scope_name_values(const struct binding *binding, const struct slice *const *columns,
                       size_t row, struct buffer *name)
{
    name->size = 0;
    for (size_t i = 0; i < binding->schema->snapshot_by.count; i++) {
        const size_t start = name->size;

        csv_add_field(name, columns[binding->scope[i]][row]);
        end_field(&binding->bound[binding->scope[i]], start, name);
    }
}

void scope_name_row(const struct binding *binding, struct slice text, struct buffer *name)
{
    name->size = 0;
    for (size_t i = 0; i < binding->schema->snapshot_by.count; i++) {
        const size_t start = name->size;

        buffer_add_slice(name, csv_field_at(text, binding->scope[i]));
        end_field(&binding->bound[binding->scope[i]], start, name);
    }
}

struct slice scope_text(const struct scope *scope, uint64_t at)
{
    struct unpack in = unpack_of(slice_after(buffer_slice(&scope->texts), at));

    return unpack_slice(&in);
}

/* The slot that has the region, or else the free one for it. */
static uint32_t *find_slot(const struct scope *scope, struct slice name)
{
    for (size_t at = hash_slice(name, 0);; at++) {
        uint32_t *slot = &scope->slots[at & (scope->slot_count - 1)];

        if (!*slot || slice_equal(scope_text(scope, scope->regions[*slot - 1].name), name))
            return slot;
    }
}

struct region *scope_find(const struct scope *scope, struct slice name)
{
    const uint32_t slot = scope->count ? *find_slot(scope, name) : 0;

    return slot ? &scope->regions[slot - 1] : NULL;
}

static int make_room(struct scope *scope)
{
    if (memory_grow(&scope->regions, &scope->capacity, scope->count + 1, sizeof *scope->regions))
        return error_plain(ENOMEM);
    if (2 * scope->count < scope->slot_count)
        return 0;

    const size_t slot_count = max(2 * scope->slot_count, 64);
    uint32_t *slots = memory_zeroed(slot_count, sizeof *slots);
    if (!slots)
        return error_plain(ENOMEM);
    memory_free(scope->slots);
    scope->slots = slots;
    scope->slot_count = slot_count;
    for (uint32_t i = 0; i < scope->count; i++)
        *find_slot(scope, scope_text(scope, scope->regions[i].name)) = i + 1;
    return 0;
}

/* Rows can spill and regions cannot, so regions take what they need, up to a share. */
static int charge(struct scope *scope)
{
    const size_t size = 2 * scope->texts.capacity +
                        scope->capacity * (sizeof *scope->regions + sizeof *scope->starts) +
                        scope->slot_count * sizeof *scope->slots;

    if (size == scope->reserved)
        return 0;
    if (!scope->is_unlimited && size > scope->budget->for_rows)
        return error_set(EBADMSG,
                         "the file has over %zu values of snapshot_by, more than the mount's "
                         "memory option allows for; raise that, or send fewer in each file",
                         scope->count - 1);
    budget_take(scope->budget, size - scope->reserved, true);
    scope->reserved = size;
    return 0;
}

int scope_mention(struct scope *scope, struct slice name, struct slice sequence)
{
    struct region *region = scope_find(scope, name);

    if (region) {
        const struct slice highest = scope_text(scope, region->highest);

        if (slice_compare(sequence, highest) <= 0)
            return 0;
        if (sequence.size == highest.size) {
            slice_put((char *)highest.data, sequence);
            return 0;
        }
    } else {
        int err = make_room(scope);

        if (err)
            return err;
        *find_slot(scope, name) = (uint32_t)scope->count + 1;
        region = &scope->regions[scope->count++];
        *region = (struct region){scope->texts.size};
        pack_slice(&scope->texts, name);
    }
    region->highest = scope->texts.size;
    pack_slice(&scope->texts, sequence);
    return scope->texts.failed ? buffer_status(&scope->texts) : charge(scope);
}

/* Lists the places in snapshot_by of the key's leading columns that are there. */
static size_t list_leading(const struct binding *binding, size_t *places)
{
    size_t count = 0;

    for (size_t i = 0; i < binding->schema->key.count && count == i; i++)
        for (size_t place = 0; place < binding->schema->snapshot_by.count; place++)
            if (binding->scope[place] == binding->key[i])
                places[count++] = place;
    return count;
}

static void add_key_part(struct type type, struct slice field, struct buffer *out)
{
    struct buffer value = {0};

    csv_add_unquoted(&value, field);

    char *at = buffer_reserve(out, value.size + KEY_PART_OVERHEAD);
    if (at)
        out->size += (size_t)(key_write_part(at, type, buffer_slice(&value)) - at);
    out->failed |= value.failed;
    buffer_release(&value);
}

static int compare_slices(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

int scope_finish(struct scope *scope, const struct binding *binding)
{
    struct buffer *bytes = &scope->start_bytes;
    size_t places[SCHEMA_KEY_COLUMNS_MAX];
    const size_t leading = list_leading(binding, places);

    if (!leading || !scope->count)
        return 0;
    scope->starts = memory_zeroed(scope->count, sizeof *scope->starts);
    if (!scope->starts)
        return ENOMEM;
    for (size_t i = 0; i < scope->count; i++) {
        const struct slice name = scope_text(scope, scope->regions[i].name);
        const size_t start = bytes->size;

        for (size_t part = 0; part < leading; part++)
            add_key_part(binding->bound[binding->key[part]].type, csv_field_at(name, places[part]),
                         bytes);
        scope->starts[i].size = bytes->size - start;
    }
    if (bytes->failed)
        return buffer_status(bytes);
    for (size_t i = 0, at = 0; i < scope->count; at += scope->starts[i++].size)
        scope->starts[i].data = bytes->data + at;
    qsort(scope->starts, scope->count, sizeof *scope->starts, compare_slices);
    return 0;
}

bool scope_overlaps(const struct scope *scope, struct slice from, struct slice to)
{
    size_t low = 0;

    if (!scope->starts)
        return scope->count != 0;
    /* Find the first start whose keys are not all before `from`. */
    for (size_t high = scope->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const struct slice start = scope->starts[middle];

        if (slice_compare(start, (struct slice){from.data, min(from.size, start.size)}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < scope->count && (!to.size || slice_compare(scope->starts[low], to) < 0);
}
