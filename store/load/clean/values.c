/* The kernel that turns a column's fields into values: trimmed, null or in stored spelling. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "load/clean/cleaner.h"
#include "load/clean/field.h"
#include "value/date_format.h"
#include "value/datetime.h"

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

/* Whether a spreadsheet's number is too large for all of its digits to be those that were typed. */
static bool has_lost_digits(struct slice number)
{
    static const char limit[] = "9007199254740992"; /* 2 to the 53rd */
    const struct slice digits = slice_after(number, number.data[0] == '-');

    return digits.size > strlen(limit) ||
           (digits.size == strlen(limit) && memcmp(digits.data, limit, digits.size) >= 0);
}

/* Like value_clean, for a column with a FORMAT or a file that gives its fields types. */
static NOINLINE const char *clean_with_form(const struct cleaner *cleaner, size_t row,
                                            const struct bound_column *column, struct slice text,
                                            char *scratch, struct slice *value)
{
    struct value_options options = cleaner->file.binding->schema->values;
    const bool is_typed = field_is_typed(cleaner->batch, column->field, row);
    const bool is_typed_date = is_typed && text.size >= DATETIME_DATE_SIZE && text.data[4] == '-';

    if (is_typed)
        options.decimal_mark = '.';
    if (column->date_format && !is_typed_date && !column->system)
        return date_format_clean(column->type.kind, column->date_format, &options, text, scratch,
                                 value);

    const char *cause = value_clean(column->type, &options, text, scratch, value);
    if (!cause && is_typed && cleaner->batch->has_doubles && type_is_whole_number(column->type) &&
        has_lost_digits(*value))
        return "is too long for a spreadsheet's number, which has lost its last digits; format the "
               "column as text, and enter it again";
    return cause;
}

/* For a value that `cause` refuses: it may be an amount with a currency sign. */
static NOINLINE bool clean_amount(struct cleaner *cleaner, size_t row,
                                  const struct bound_column *column, struct slice text,
                                  const char *cause, struct slice *value)
{
    const struct binding *binding = cleaner->file.binding;
    const char *error = column->is_sequence && !column->is_key ? "bad_sequence" : "bad_value";
    char *scratch = cleaner->scratch + cleaner->scratch_used;
    char room[VALUE_MAX];
    struct slice sign;
    struct slice number;

    if (!type_is_number(column->type) || !currency_split(text, room, &sign, &number))
        return cleaner_reject(cleaner, row, error, column->name, text, cause);
    cause = cleaner->file.drops_currency
                ? value_clean(column->type, &binding->schema->values, number, scratch, value)
                : "has a currency sign, which is dropped only in files delivered after upsertfs "
                  "upgrade";
    if (cause)
        return cleaner_reject(cleaner, row, error, column->name, text, cause);
    memmove(scratch, value->data, value->size);
    value->data = scratch;

    const char *first =
        currencies_settle(&cleaner->currencies, (size_t)(column - binding->bound), sign);
    if (slice_equal(sign, slice_of(first)))
        return true;
    snprintf(room, sizeof room,
             "has another currency sign than the column's first, %s; convert the "
             "amount, or leave its sign out",
             first);
    return cleaner_reject(cleaner, row, error, column->name, text, room);
}

static ALWAYS_INLINE bool clean_typed(struct cleaner *cleaner, size_t row,
                                      const struct bound_column *column, struct slice text,
                                      struct slice *value)
{
    char *scratch = cleaner->scratch + cleaner->scratch_used;
    const char *cause = column->date_format || cleaner->heeds_types
                            ? clean_with_form(cleaner, row, column, text, scratch, value)
                            : value_clean(column->type, &cleaner->file.binding->schema->values,
                                          text, scratch, value);

    if (cause && !clean_amount(cleaner, row, column, text, cause, value))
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
    return clean_any(cleaner, row, operand->bound, system_value(cleaner, row, operand->bound),
                     &operand->values[row]);
}

void values_clean(struct cleaner *cleaner, struct selection *selection, size_t index)
{
    const struct operand operand = cleaner_operand(cleaner, index);
    const struct bound_column *column = operand.bound;
    const bool is_plain =
        !column->system && !column->null_words && !cleaner->file.binding->schema->null_words.count;
    const size_t first = selection->count ? selection->rows[0] : 0;

    assert(column->system || operand.fields);
    if (is_plain && column->type.kind == TYPE_TEXT) {
        cleaner_filter(cleaner, selection, clean_text, operand);
    } else if (is_plain && column->type.kind == TYPE_BIGINT && !cleaner->batch->has_doubles) {
        cleaner_filter(cleaner, selection, clean_bigint, operand);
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
