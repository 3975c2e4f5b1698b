/* create.sql: a CREATE TABLE for current.csv that PostgreSQL, DuckDB and SQLite all accept. */
#include "base/error.h"
#include "base/hash.h"
#include "value/value.h"
#include "view/view.h"

enum {
    DUCKDB_PRECISION_MAX = 38,
    POSTGRESQL_NAME_MAX = 63, /* it cuts a longer name */
};

static void add_name(struct buffer *out, struct slice name)
{
    buffer_add_char(out, '"');
    for (size_t i = 0; i < name.size; i++)
        buffer_add_repeated(out, name.data[i], name.data[i] == '"' ? 2 : 1);
    buffer_add_char(out, '"');
}

/* Two of the three take no notice of letter case. A name that would clash gets its position. */
static void add_column_name(struct buffer *out, const struct column_set *columns, size_t index)
{
    const struct slice name = columns->items[index].name;
    struct buffer numbered = {0};
    bool clashes = false;

    for (size_t i = 0; i < index; i++)
        clashes |= slice_equal_any_case(slice_clip(columns->items[i].name, POSTGRESQL_NAME_MAX),
                                        slice_clip(name, POSTGRESQL_NAME_MAX));
    if (clashes) {
        buffer_add_slice(&numbered, slice_clip(name, POSTGRESQL_NAME_MAX - strlen(" (4096)")));
        buffer_printf(&numbered, " (%zu)", index + 1);
    }
    add_name(out, clashes ? buffer_slice(&numbered) : name);
    out->failed |= numbered.failed;
    buffer_release(&numbered);
}

static void add_type(struct buffer *out, struct type type)
{
    if (type.kind == TYPE_DECIMAL && (!type.precision || type.precision > DUCKDB_PRECISION_MAX))
        buffer_add_string(out, "text /* a decimal, which not every database could hold exactly */");
    else if (type.kind == TYPE_DOUBLE)
        buffer_add_string(out, "double precision");
    else
        type_add_name(out, type);
}

/* An empty part would be NULL, which a database's key cannot have. */
static void add_key(struct buffer *out, const struct schema *schema,
                    const struct column_set *columns)
{
    const size_t start = out->size;

    for (size_t i = 0; i < schema->key.count && !schema->allow_empty_key_parts; i++) {
        const size_t index = name_index_find(&columns->names, slice_of(schema->key.items[i]));

        if (index >= columns->count) {
            out->size = start;
            return;
        }
        buffer_add_string(out, i ? ", " : ",\n    PRIMARY KEY (");
        add_column_name(out, columns, index);
    }
    buffer_add_string(out, out->size > start ? ")" : "");
}

static int prepare_create(struct view *view)
{
    const struct column_set *columns = view->version->columns;
    struct buffer *out = &view->head;

    if (!columns->count)
        return error_plain(ENOENT);
    buffer_add_string(out, "CREATE TABLE ");
    add_name(out, slice_of(table_name(view->table).string));
    for (size_t i = 0; i < columns->count; i++) {
        buffer_add_string(out, i ? ",\n    " : " (\n    ");
        add_column_name(out, columns, i);
        buffer_add_char(out, ' ');
        add_type(out, columns->items[i].type);
    }
    add_key(out, version_schema(view->version), columns);
    buffer_add_string(out, "\n);\n");
    view->stamp = hash_slice(buffer_slice(out), 0);
    view->changed_in_batch = version_state(view->version)->view_versions.columns;
    return 0;
}

const struct view_type create_view = {VIEW_FIXED, prepare_create};
