#include "storage/table/column_set.h"

#include <errno.h>

#include "base/memory.h"
#include "format/csv/writer.h"
#include "storage/table/meta_blob.h"

static const struct serial_field column_fields[] = {
    {MEMBER(column, id)},
    {MEMBER(column, type.kind)},
    {MEMBER(column, type.precision)},
    {MEMBER(column, type.scale)},
    {MEMBER(column, is_declared), SERIAL_FLAG},
    {MEMBER(column, collation)},
    {MEMBER(column, type_mask)},
    {MEMBER(column, first_batch)},
    {MEMBER(column, name), SERIAL_SLICE},
};
static const struct serial_type column_type = {FIELDS(column, column_fields)};

static const struct serial_field column_set_fields[] = {
    {MEMBER(column_set, next_id)},
    {MEMBER(column_set, items), SERIAL_LIST, &column_type},
    {MEMBER(column_set, hidden_order)},
};
static const struct serial_type column_set_type = {FIELDS(column_set, column_set_fields),
                                                   .tagged_only = 1, .is_open_ended = true};

int column_set_new(const struct column_set *model, struct column_set **columns)
{
    *columns = memory_zeroed(1, sizeof **columns);
    if (!*columns)
        return ENOMEM;
    atomic_init(&(*columns)->references, 1);
    (*columns)->next_id = model ? model->next_id : 1;
    (*columns)->hidden_order = model ? model->hidden_order : 0;
    return 0;
}

int column_set_copy(const struct column_set *model, struct column_set **copy)
{
    int err = column_set_new(model, copy);

    for (size_t i = 0; i < model->count && !err; i++)
        err = column_set_add(*copy, model->items[i]);
    if (err) {
        column_set_release(*copy);
        *copy = NULL;
    }
    return err;
}

struct column_set *column_set_retain(struct column_set *columns)
{
    atomic_fetch_add(&columns->references, 1);
    return columns;
}

void column_set_release(struct column_set *columns)
{
    if (!columns || atomic_fetch_sub(&columns->references, 1) != 1)
        return;
    for (size_t i = 0; i < columns->count; i++)
        memory_free((char *)columns->items[i].name.data);
    memory_free(columns->items);
    name_index_release(&columns->names);
    memory_free(columns);
}

int column_set_add(struct column_set *columns, struct column column)
{
    if (memory_grow(&columns->items, &columns->capacity, columns->count + 1, sizeof column))
        return ENOMEM;
    column.name.data = memory_copy(column.name.data, column.name.size);
    if (!column.name.data)
        return ENOMEM;
    if (!column.id)
        column.id = columns->next_id++;
    columns->items[columns->count++] = column;
    return name_index_add(&columns->names, column.name, columns->count - 1);
}

/* For a name that a file has more than once. */
static size_t find_repeat(const struct column_set *columns, size_t first, const bool *is_taken)
{
    for (size_t i = first + 1; i < columns->count; i++)
        if (!is_taken[i] && slice_equal(columns->items[i].name, columns->items[first].name))
            return i;
    return NAME_UNKNOWN;
}

int column_set_merge(struct column_set *columns, const struct slice *names, size_t count,
                     size_t *positions)
{
    bool *is_taken = memory_zeroed(columns->count, sizeof *is_taken);
    int err = 0;

    if (!is_taken)
        return ENOMEM;
    for (size_t i = 0; i < count; i++) {
        positions[i] = name_index_find_exact(&columns->names, names[i]);
        if (positions[i] != NAME_UNKNOWN && is_taken[positions[i]])
            positions[i] = find_repeat(columns, positions[i], is_taken);
        if (positions[i] != NAME_UNKNOWN)
            is_taken[positions[i]] = true;
    }
    for (size_t i = 0; i < count; i++) {
        size_t loose = positions[i] == NAME_UNKNOWN ? name_index_find(&columns->names, names[i])
                                                    : NAME_UNKNOWN;

        if (loose < columns->count && !is_taken[loose]) {
            positions[i] = loose;
            is_taken[loose] = true;
        }
    }
    memory_free(is_taken);
    for (size_t i = 0; i < count && !err; i++) {
        if (positions[i] != NAME_UNKNOWN)
            continue;
        positions[i] = columns->count;
        err = column_set_add(columns, (struct column){.name = names[i]});
    }
    return err;
}

size_t column_set_find_id(const struct column_set *columns, uint64_t id)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].id == id)
            return i;
    return NAME_UNKNOWN;
}

bool column_set_extends(const struct column_set *columns, const struct column_set *old)
{
    for (size_t i = 0; i < old->count; i++)
        if (i >= columns->count || columns->items[i].id != old->items[i].id)
            return false;
    return true;
}

void column_set_add_header(const struct column_set *columns, struct buffer *out)
{
    for (size_t i = 0; i < columns->count; i++) {
        csv_add_field(out, columns->items[i].name);
        buffer_add_char(out, i + 1 < columns->count ? ',' : '\n');
    }
}

int column_set_store(const struct column_set *columns, struct kv *kv, uint64_t table, uint64_t *id)
{
    return meta_blob_put_struct(kv, table, &column_set_type, columns, id);
}

int column_set_load(struct kv *kv, uint64_t table, uint64_t id, struct column_set **columns)
{
    struct column_set stored = {0};
    struct buffer bytes = {0};
    struct kv_key kv_key;

    *columns = NULL;
    if (!id)
        return column_set_new(NULL, columns);

    int err = meta_blob_get(kv, table, id, &bytes);
    if (!err)
        err = kv_unpack(kv, kv_key_in(&kv_key, KEYSPACE_META_BLOB, table, id), buffer_slice(&bytes),
                        &column_set_type, &stored);
    if (!err)
        err = column_set_copy(&stored, columns);
    serial_release(&column_set_type, &stored);
    buffer_release(&bytes);
    return err;
}

static size_t find_origin(const struct column_set *from, const struct column *column, bool by_name)
{
    size_t named = name_index_find(&from->names, column->name);

    if (named < from->count && from->items[named].id == column->id)
        return named;
    size_t position = column_set_find_id(from, column->id);
    if (position != NAME_UNKNOWN)
        return position;
    if (by_name && named < from->count && slice_equal(from->items[named].name, column->name) &&
        type_equal(from->items[named].type, column->type))
        return named;
    return NAME_UNKNOWN;
}

int projection_init(struct projection *projection, const struct column_set *from,
                    const struct column_set *to, bool by_name)
{
    projection->count = to->count;
    projection->old_count = from->count;
    projection->origins = memory_zeroed(to->count, sizeof *projection->origins);
    projection->fields = memory_zeroed(from->count, sizeof *projection->fields);
    if (!projection->origins || !projection->fields) {
        projection_release(projection);
        return ENOMEM;
    }
    for (size_t i = 0; i < to->count; i++)
        projection->origins[i] = find_origin(from, &to->items[i], by_name);
    return 0;
}

void projection_release(struct projection *projection)
{
    memory_free(projection->origins);
    memory_free(projection->fields);
    *projection = (struct projection){0};
}

int projection_apply(struct projection *projection, struct row *row, struct buffer *room)
{
    struct slice rest = row->text;

    if (!row_is_live(row))
        return 0;
    for (size_t i = 0; i < projection->old_count; i++)
        projection->fields[i] = csv_take_field(&rest);
    room->size = 0;
    for (size_t i = 0; i < projection->count; i++) {
        if (i)
            buffer_add_char(room, ',');
        if (projection->origins[i] != NAME_UNKNOWN)
            buffer_add_slice(room, projection->fields[projection->origins[i]]);
    }
    row->text = buffer_slice(room);
    row->fields = projection->count;
    return buffer_status(room);
}
