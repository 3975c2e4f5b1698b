#include "load/clean/cells.h"

#include "format/csv/writer.h"
#include "load/clean/field.h"
#include "storage/table/remembered.h"

/* In a partial table: what one field of a record says. */
enum field_says {
    SAYS_VALUE = 1,
    SAYS_NOTHING = 2,
    SAYS_KEEP = 4,
};

static enum field_says ask_field(const struct cleaner *cleaner, size_t row, size_t field)
{
    const struct binding *binding = cleaner->file.binding;
    const struct slice raw =
        field == NO_FIELD ? (struct slice){0} : record_batch_column(cleaner->batch, field)[row];

    if (!binding->schema->keep)
        return raw.size && !field_is_null_word(binding->schema, slice_trim(raw)) ? SAYS_VALUE
                                                                                 : SAYS_NOTHING;
    if (!raw.data)
        return field == NO_FIELD || binding->header->format == FORMAT_JSONL ? SAYS_NOTHING
                                                                            : SAYS_VALUE;
    return slice_equal(slice_trim(raw), slice_of(binding->schema->keep)) ? SAYS_KEEP : SAYS_VALUE;
}

bool cells_lack_input(const struct cleaner *cleaner, size_t row, uint32_t root)
{
    const struct binding *binding = cleaner->file.binding;
    unsigned said = 0;

    for (const struct expr_node *node = NULL;
         (node = query_next_input(&binding->schema->query, root, node));) {
        const struct bound_column *input = binding_input(binding, node);
        const unsigned says = input->system ? 0 : ask_field(cleaner, row, input->field);

        said |=
            says == SAYS_NOTHING && binding->schema->keep && !node->is_optional ? SAYS_KEEP : says;
    }
    return (said & SAYS_KEEP) || said == SAYS_NOTHING;
}

static ALWAYS_INLINE bool gives_value(const struct cleaner *cleaner, size_t row, size_t index)
{
    const struct binding *binding = cleaner->file.binding;
    const struct bound_column *column = &binding->bound[index];
    const bool is_empty = cleaner->columns[index][row].size == 0;

    if (column->is_key || column->is_sequence || index == binding->soft_column)
        return true;
    if (!bound_column_is_given(column))
        return false;
    if (!binding->schema->partial)
        return true;
    if (is_empty && !binding->schema->keep)
        return false;
    if (column->expression)
        return !cells_lack_input(cleaner, row, column->expression);
    return !is_empty || ask_field(cleaner, row, column->field) == SAYS_VALUE;
}

size_t cells_write(const struct cleaner *cleaner, size_t row, char *start)
{
    char *at = start;

    for (size_t i = 0; i < cleaner->file.binding->columns->count; i++) {
        const struct slice value = cleaner->columns[i][row];

        if (i)
            *at++ = ',';
        if (gives_value(cleaner, row, i))
            at = csv_write_field(at, value.size ? value : slice_of(CELL_EMPTY));
    }
    return (size_t)(at - start);
}
