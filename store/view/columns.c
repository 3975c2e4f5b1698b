/* columns.csv: each column's type, and the type that its values would allow. */
#include "format/csv/writer.h"
#include "value/detect.h"
#include "view/view.h"

static void add_type(struct buffer *out, struct type type)
{
    struct buffer name = {0};

    type_add_name(&name, type);
    csv_add_field(out, buffer_slice(&name));
    out->failed |= name.failed;
    buffer_release(&name);
}

static int prepare_columns(struct view *view)
{
    view->stamp = view->changed_in_batch = version_state(view->version)->view_versions.columns;
    return 0;
}

static int fill_columns(struct view *view)
{
    const struct column_set *columns = view->version->columns;
    struct buffer *out = &view->head;

    buffer_add_string(out, "name,type,declared,detected_type,first_batch\n");
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];

        csv_add_field(out, column->name);
        buffer_add_char(out, ',');
        add_type(out, column->type);
        buffer_add_string(out, column->is_declared ? ",true," : ",false,");
        add_type(out,
                 column->type.kind == TYPE_TEXT ? detect_type(column->type_mask) : column->type);
        buffer_add_char(out, ',');
        buffer_add_number(out, column->first_batch);
        buffer_add_char(out, '\n');
    }
    return 0;
}

const struct view_type columns_view = {VIEW_FIXED, prepare_columns, .fill = fill_columns};
