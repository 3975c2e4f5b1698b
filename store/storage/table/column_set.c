#include "storage/table/column_set.h"

#include <errno.h>

#include "base/memory.h"
#include "format/csv/writer.h"
#include "storage/table/meta_blob.h"

int column_set_new(const struct column_set *model, struct column_set **columns)
{
    *columns = memory_zeroed(1, sizeof **columns);
    if (!*columns)
        return ENOMEM;
    atomic_init(&(*columns)->references, 1);
    (*columns)->next_id = model ? model->next_id : 1;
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
            positions[i] = NAME_UNKNOWN;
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
    struct buffer bytes = {0};

    pack_number(&bytes, columns->next_id);
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];

        pack_number(&bytes, column->id);
        pack_number(&bytes, column->type.kind);
        pack_number(&bytes, column->type.precision);
        pack_number(&bytes, column->type.scale);
        pack_number(&bytes, column->is_declared + 2 * column->collation);
        pack_number(&bytes, column->type_mask);
        pack_number(&bytes, column->first_batch);
        pack_slice(&bytes, column->name);
    }

    int err = buffer_status(&bytes);
    if (!err)
        err = meta_blob_put(kv, table, buffer_slice(&bytes), id);
    buffer_release(&bytes);
    return err;
}

static int unpack_columns(struct column_set *columns, struct unpack *in)
{
    int err = 0;

    columns->next_id = unpack_number(in);
    while (!err && unpack_has_more(in)) {
        struct column column = {.id = unpack_number(in)};

        column.type.kind = (enum type_kind)unpack_number(in);
        column.type.precision = (unsigned)unpack_number(in);
        column.type.scale = (unsigned)unpack_number(in);
        uint64_t declaration = unpack_number(in);
        column.is_declared = declaration % 2;
        column.collation = (enum collation)(declaration / 2);
        column.type_mask = (unsigned)unpack_number(in);
        column.first_batch = unpack_number(in);
        column.name = unpack_slice(in);
        err = column_set_add(columns, column);
    }
    return err;
}

int column_set_load(struct kv *kv, uint64_t table, uint64_t id, struct column_set **columns)
{
    struct buffer bytes = {0};
    struct kv_key kv_key;

    int err = column_set_new(NULL, columns);
    if (!err)
        err = meta_blob_get(kv, table, id, &bytes);
    if (!err && id) {
        struct unpack in = unpack_of(buffer_slice(&bytes));

        err = unpack_columns(*columns, &in);
        if (!err)
            err = kv_check_unpacked(kv_key_in(&kv_key, KEYSPACE_META_BLOB, table, id), &in);
    }
    buffer_release(&bytes);
    if (err) {
        column_set_release(*columns);
        *columns = NULL;
    }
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
        memcmp(&from->items[named].type, &column->type, sizeof column->type) == 0)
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
