#include "load/clean/cells.h"

#include "format/csv/writer.h"
#include "storage/table/remembered.h"

/* In a partial table that has `keep`: what one field of a record says. */
enum field_says {
    SAYS_VALUE = 1,
    SAYS_NOTHING = 2, /* a JSON object lacks it */
    SAYS_KEEP = 4,
};

static enum field_says ask_field(const struct cleaner *cleaner, size_t row, size_t field)
{
    const struct slice raw = record_batch_column(cleaner->batch, field)[row];

    if (!raw.data && cleaner->file.binding->header->format == FORMAT_JSONL)
        return SAYS_NOTHING;
    return slice_equal(slice_trim(raw), slice_of(cleaner->file.binding->schema->keep)) ? SAYS_KEEP
                                                                                       : SAYS_VALUE;
}

/* A computed column gives no value if any of its fields says to keep, or the record has none of
 * them. */
static NOINLINE bool is_kept(const struct cleaner *cleaner, size_t row,
                             const struct bound_column *column)
{
    const struct binding *binding = cleaner->file.binding;
    unsigned said = column->field == NO_FIELD ? 0 : ask_field(cleaner, row, column->field);

    for (const struct expr_node *input = NULL;
         (input = query_next_input(&binding->schema->query, column->expression, input));)
        if (binding_input(binding, input)->field != NO_FIELD)
            said |= ask_field(cleaner, row, binding_input(binding, input)->field);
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
    if (binding->schema->keep)
        return (!is_empty && !column->expression) || !is_kept(cleaner, row, column);
    return !is_empty || !binding->schema->partial;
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
