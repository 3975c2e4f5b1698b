#include "storage/table/column_set.h"

#include <errno.h>

#include "base/memory.h"
#include "format/csv/writer.h"
#include "storage/table/meta_blob.h"

int layout_new(const struct layout *model, struct layout **layout)
{
    *layout = memory_zeroed(1, sizeof **layout);
    if (!*layout)
        return ENOMEM;
    atomic_init(&(*layout)->references, 1);
    (*layout)->next_id = model ? model->next_id : 1;
    return 0;
}

int layout_copy(const struct layout *model, struct layout **copy)
{
    int err = layout_new(model, copy);

    for (size_t i = 0; i < model->count && !err; i++)
        err = layout_add(*copy, model->columns[i]);
    if (err) {
        layout_release(*copy);
        *copy = NULL;
    }
    return err;
}

struct layout *layout_retain(struct layout *layout)
{
    atomic_fetch_add(&layout->references, 1);
    return layout;
}

void layout_release(struct layout *layout)
{
    if (!layout || atomic_fetch_sub(&layout->references, 1) != 1)
        return;
    for (size_t i = 0; i < layout->count; i++)
        memory_free((char *)layout->columns[i].name.data);
    memory_free(layout->columns);
    name_index_release(&layout->names);
    memory_free(layout);
}

int layout_add(struct layout *layout, struct column column)
{
    if (memory_grow(&layout->columns, &layout->capacity, layout->count + 1, sizeof column))
        return ENOMEM;
    column.name.data = memory_copy(column.name.data, column.name.size);
    if (!column.name.data)
        return ENOMEM;
    if (!column.id)
        column.id = layout->next_id++;
    layout->columns[layout->count++] = column;
    return name_index_add(&layout->names, column.name, layout->count - 1);
}

int layout_merge(struct layout *layout, const struct text *names, size_t count, size_t *positions)
{
    bool *is_taken = memory_zeroed(layout->count, sizeof *is_taken);
    int err = 0;

    if (!is_taken)
        return ENOMEM;
    for (size_t i = 0; i < count; i++) {
        positions[i] = name_index_find_exact(&layout->names, names[i]);
        if (positions[i] != NAME_UNKNOWN && is_taken[positions[i]])
            positions[i] = NAME_UNKNOWN;
        if (positions[i] != NAME_UNKNOWN)
            is_taken[positions[i]] = true;
    }
    for (size_t i = 0; i < count; i++) {
        size_t loose =
            positions[i] == NAME_UNKNOWN ? name_index_find(&layout->names, names[i]) : NAME_UNKNOWN;

        if (loose < layout->count && !is_taken[loose]) {
            positions[i] = loose;
            is_taken[loose] = true;
        }
    }
    memory_free(is_taken);
    for (size_t i = 0; i < count && !err; i++) {
        if (positions[i] != NAME_UNKNOWN)
            continue;
        positions[i] = layout->count;
        err = layout_add(layout, (struct column){.name = names[i]});
    }
    return err;
}

size_t layout_find_id(const struct layout *layout, uint64_t id)
{
    for (size_t i = 0; i < layout->count; i++)
        if (layout->columns[i].id == id)
            return i;
    return NAME_UNKNOWN;
}

bool layout_extends(const struct layout *layout, const struct layout *old)
{
    for (size_t i = 0; i < old->count; i++)
        if (i >= layout->count || layout->columns[i].id != old->columns[i].id)
            return false;
    return true;
}

void layout_add_header(const struct layout *layout, struct buffer *out)
{
    for (size_t i = 0; i < layout->count; i++) {
        csv_add_field(out, layout->columns[i].name);
        buffer_add_char(out, i + 1 < layout->count ? ',' : '\n');
    }
}

int layout_store(const struct layout *layout, struct db *db, uint64_t table, uint64_t *id)
{
    struct buffer bytes = {0};

    pack_number(&bytes, layout->next_id);
    for (size_t i = 0; i < layout->count; i++) {
        const struct column *column = &layout->columns[i];

        pack_number(&bytes, column->id);
        pack_number(&bytes, column->type.kind);
        pack_number(&bytes, column->type.precision);
        pack_number(&bytes, column->type.scale);
        pack_number(&bytes, column->is_declared + 2 * column->collation);
        pack_number(&bytes, column->findings);
        pack_number(&bytes, column->first_batch);
        pack_text(&bytes, column->name);
    }

    int err = buffer_status(&bytes);
    if (!err)
        err = document_put(db, table, buffer_text(&bytes), id);
    buffer_release(&bytes);
    return err;
}

static int unpack_layout(struct layout *layout, struct unpack *in)
{
    int err = 0;

    layout->next_id = unpack_number(in);
    while (!err && unpack_has_more(in)) {
        struct column column = {.id = unpack_number(in)};

        column.type.kind = (enum type_kind)unpack_number(in);
        column.type.precision = (unsigned)unpack_number(in);
        column.type.scale = (unsigned)unpack_number(in);
        uint64_t declaration = unpack_number(in);
        column.is_declared = declaration % 2;
        column.collation = (enum collation)(declaration / 2);
        column.findings = (unsigned)unpack_number(in);
        column.first_batch = unpack_number(in);
        column.name = unpack_text(in);
        err = layout_add(layout, column);
    }
    return err;
}

int layout_load(struct db *db, uint64_t table, uint64_t id, struct layout **layout)
{
    struct buffer bytes = {0};
    struct address address;

    int err = layout_new(NULL, layout);
    if (!err)
        err = document_get(db, table, id, &bytes);
    if (!err && id) {
        struct unpack in = unpack_of(buffer_text(&bytes));

        err = unpack_layout(*layout, &in);
        if (!err)
            err = db_check_unpacked(address_in(&address, SPACE_DOCUMENT, table, id), &in);
    }
    buffer_release(&bytes);
    if (err) {
        layout_release(*layout);
        *layout = NULL;
    }
    return err;
}

static size_t find_origin(const struct layout *from, const struct column *column, bool by_name)
{
    size_t named = name_index_find(&from->names, column->name);

    if (named < from->count && from->columns[named].id == column->id)
        return named;
    size_t position = layout_find_id(from, column->id);
    if (position != NAME_UNKNOWN)
        return position;
    if (by_name && named < from->count && text_equal(from->columns[named].name, column->name) &&
        memcmp(&from->columns[named].type, &column->type, sizeof column->type) == 0)
        return named;
    return NAME_UNKNOWN;
}

int projection_init(struct projection *projection, const struct layout *from,
                    const struct layout *to, bool by_name)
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
        projection->origins[i] = find_origin(from, &to->columns[i], by_name);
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
    struct text rest = row->text;

    if (!row_is_live(row))
        return 0;
    for (size_t i = 0; i < projection->old_count; i++)
        projection->fields[i] = csv_take_field(&rest);
    room->size = 0;
    for (size_t i = 0; i < projection->count; i++) {
        if (i)
            buffer_add_char(room, ',');
        if (projection->origins[i] != NAME_UNKNOWN)
            buffer_add_text(room, projection->fields[projection->origins[i]]);
    }
    row->text = buffer_text(room);
    row->fields = projection->count;
    return buffer_status(room);
}
