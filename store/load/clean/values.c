/* The kernel that turns a column's fields into values: trimmed, null or in stored spelling. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "load/clean/cleaner.h"
#include "load/clean/field.h"

static struct slice system_value(struct cleaner *cleaner, size_t row,
                                 const struct bound_column *column)
{
    char *number = cleaner->extras[row].row_number;

    switch (column->system) {
    case SYSTEM_COMMIT_TIME:
        return (struct slice){cleaner->file.commit_time.string,
                              column->type.kind == TYPE_DATE ? CLOCK_DATE_SIZE : CLOCK_TIME_SIZE};
    case SYSTEM_EVENT_DATE:
        return (struct slice){cleaner->file.event_time.string, CLOCK_DATE_SIZE};
    case SYSTEM_FILE_NAME:
        return cleaner->file.file_name;
    default:
        snprintf(number, sizeof cleaner->extras[row].row_number, "%" PRIu64,
                 cleaner->first_number + row);
        return slice_of(number);
    }
}

static ALWAYS_INLINE bool clean_typed(struct cleaner *cleaner, size_t row,
                                      const struct bound_column *column, struct slice text,
                                      struct slice *value)
{
    char *scratch = cleaner->scratch + cleaner->scratch_used;
    const char *cause =
        value_clean(column->type, &cleaner->file.binding->schema->values, text, scratch, value);

    if (cause)
        return cleaner_reject(cleaner, row,
                              column->is_sequence && !column->is_key ? "bad_sequence" : "bad_value",
                              column->name, text, cause);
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

    if (is_typed || column->is_key || column->is_sequence ? field_is_strictly_null(schema, trimmed)
                                                          : field_is_null_word(schema, trimmed))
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

    if (!field_is_trimmed(raw) || field_is_null_word(cleaner->file.binding->schema, raw))
        return clean_any(cleaner, row, column, raw, value);
    if (column->type.kind == TYPE_TEXT ||
        (column->type.kind == TYPE_BIGINT && number_is_natural(raw))) {
        *value = raw;
        return true;
    }
    if (!clean_typed(cleaner, row, column, raw, value))
        return false;
    cleaner->rows[row].is_altered |= value->size != raw.size || value->data != raw.data;
    return true;
}

/* The commonest case, with nothing to decide for each row that could be decided for the column. */
static ALWAYS_INLINE bool clean_text(struct cleaner *cleaner, size_t row,
                                     const struct operand *column)
{
    const struct slice raw = column->fields[row];

    column->values[row] = raw;
    return __builtin_expect(field_is_trimmed(raw), 1) ||
           clean_any(cleaner, row, column->bound, raw, &column->values[row]);
}

static bool clean_system(struct cleaner *cleaner, size_t row, const struct operand *operand)
{
    return clean_any(cleaner, row, operand->bound, system_value(cleaner, row, operand->bound),
                     &operand->values[row]);
}

void values_clean(struct cleaner *cleaner, struct selection *selection, size_t index)
{
    const struct operand operand = cleaner_operand(cleaner, index);
    const struct bound_column *column = operand.bound;
    const size_t first = selection->count ? selection->rows[0] : 0;

    assert(column->system || operand.fields);
    if (!column->system && column->type.kind == TYPE_TEXT &&
        !cleaner->file.binding->schema->null_words.count) {
        cleaner_filter(cleaner, selection, clean_text, operand);
    } else if (!column->system) {
        cleaner_filter(cleaner, selection, clean_field, operand);
    } else if (column->system == SYSTEM_ROW_NUMBER || !selection->count ||
               !clean_system(cleaner, first, &operand)) {
        cleaner_filter(cleaner, selection, clean_system, operand);
    } else {
        /* It is the same for the whole file. */
        for (size_t i = 1; i < selection->count; i++)
            operand.values[selection->rows[i]] = operand.values[first];
    }
}
