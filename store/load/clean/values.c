/* The kernel that turns a column's fields into values: trimmed, null or in stored spelling. */
#include <assert.h>

#include "load/clean/expressions.h"
#include "load/clean/field.h"
#include "load/clean/read_value.h"

/* For all that the table's options alone do not settle: a FORMAT, a typed field, a currency sign.
 */
static NOINLINE bool clean_unusual(struct cleaner *cleaner, size_t row,
                                   const struct bound_column *column, struct slice text,
                                   struct slice *value)
{
    const struct value_target target = {column, column->type,
                                        field_is_typed(cleaner->batch, column->field, row)};
    const char *cause =
        read_value(cleaner, row, target, text, cleaner->scratch + cleaner->scratch_used, value);

    return !cause ||
           cleaner_reject(cleaner, row, cleaner_error_for(column), column->name, text, cause);
}

static ALWAYS_INLINE bool clean_typed(struct cleaner *cleaner, size_t row,
                                      const struct bound_column *column, struct slice text,
                                      struct slice *value)
{
    char *scratch = cleaner->scratch + cleaner->scratch_used;
    const bool is_clean =
        !column->date_format && !cleaner->heeds_types &&
        !value_clean(column->type, &cleaner->file.binding->schema->values, text, scratch, value);

    if (!is_clean && !clean_unusual(cleaner, row, column, text, value))
        return false;
    if (value->data == text.data)
        return true;
    if (slice_equal(*value, text))
        *value = text;
    else if ((uintptr_t)value->data - (uintptr_t)scratch < VALUE_MAX)
        cleaner->scratch_used += (size_t)(value->data - scratch) + value->size;
    return true;
}

static NOINLINE bool clean_any(struct cleaner *cleaner, size_t row,
                               const struct bound_column *column, struct slice raw,
                               struct slice *value)
{
    const struct schema *schema = cleaner->file.binding->schema;
    const struct slice trimmed = slice_trim(raw);
    bool is_typed = column->type.kind != TYPE_TEXT;

    if ((is_typed || column->is_key || column->is_sequence ? field_is_strictly_null(schema, trimmed)
                                                           : field_is_null_word(schema, trimmed)) ||
        (column->null_words && field_is_own_null_word(column->null_words, trimmed)))
        *value = (struct slice){raw.data, 0};
    else if (!is_typed)
        *value = schema->trim || column->is_key ? trimmed : raw;
    else if (!clean_typed(cleaner, row, column, trimmed, value))
        return false;
    cleaner->rows[row].is_altered |= value->size != raw.size || value->data != raw.data;
    return true;
}

static ALWAYS_INLINE bool clean_field(struct cleaner *cleaner, size_t row,
                                      const struct operand *operand)
{
    const struct bound_column *column = operand->bound;
    const struct slice raw = operand->fields[row];
    struct slice *value = &operand->values[row];

    if (!field_is_trimmed(raw) || column->null_words ||
        field_is_null_word(cleaner->file.binding->schema, raw))
        return clean_any(cleaner, row, column, raw, value);
    if (column->type.kind == TYPE_TEXT) {
        *value = raw;
        return true;
    }
    if (!clean_typed(cleaner, row, column, raw, value))
        return false;
    cleaner->rows[row].is_altered |= value->size != raw.size || value->data != raw.data;
    return true;
}

/* The commonest cases, with nothing to decide for each row that could be decided for the column. */
static ALWAYS_INLINE bool clean_text(struct cleaner *cleaner, size_t row,
                                     const struct operand *column)
{
    const struct slice raw = column->fields[row];

    column->values[row] = raw;
    return __builtin_expect(field_is_trimmed(raw), 1) ||
           clean_any(cleaner, row, column->bound, raw, &column->values[row]);
}

static ALWAYS_INLINE bool clean_bigint(struct cleaner *cleaner, size_t row,
                                       const struct operand *column)
{
    const struct slice raw = column->fields[row];

    column->values[row] = raw;
    return __builtin_expect(raw.size && number_is_natural(raw), 1) ||
           clean_any(cleaner, row, column->bound, raw, &column->values[row]);
}

static bool clean_system(struct cleaner *cleaner, size_t row, const struct operand *operand)
{
    const struct bound_column *column = operand->bound;

    return clean_any(cleaner, row, column,
                     read_system_value(cleaner, row, column->system, column->type.kind),
                     &operand->values[row]);
}

void values_clean(struct cleaner *cleaner, struct selection *selection, size_t index)
{
    const struct operand operand = cleaner_operand(cleaner, index);
    const struct bound_column *column = operand.bound;
    const bool is_plain =
        !column->system && !column->null_words && !cleaner->file.binding->schema->null_words.count;
    const size_t first = selection->count ? selection->rows[0] : 0;

    assert(bound_column_is_given(column));
    if (column->expression) {
        expressions_compute(cleaner, selection, index);
    } else if (is_plain && column->type.kind == TYPE_TEXT) {
        cleaner_filter(cleaner, selection, clean_text, operand);
    } else if (is_plain && column->type.kind == TYPE_BIGINT && !cleaner->batch->has_doubles) {
        cleaner_filter(cleaner, selection, clean_bigint, operand);
    } else if (!column->system) {
        cleaner_filter(cleaner, selection, clean_field, operand);
    } else if (column->system == SYSTEM_ROW_NUMBER || column->system == SYSTEM_OCCURRENCE ||
               !selection->count || !clean_system(cleaner, first, &operand)) {
        cleaner_filter(cleaner, selection, clean_system, operand);
    } else {
        /* It is the same for the whole file. */
        for (size_t i = 1; i < selection->count; i++)
            operand.values[selection->rows[i]] = operand.values[first];
    }
}
