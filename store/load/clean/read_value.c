#include "load/clean/read_value.h"

#include <inttypes.h>
#include <stdio.h>

#include "value/date_format.h"
#include "value/datetime.h"

struct slice read_system_value(struct cleaner *cleaner, size_t row, enum system_column system,
                               enum type_kind kind)
{
    char *number = cleaner->extras[row].row_number;

    switch (system) {
    case SYSTEM_COMMIT_TIME:
        return (struct slice){cleaner->file.commit_time.string,
                              kind == TYPE_DATE ? CLOCK_DATE_SIZE : CLOCK_TIME_SIZE};
    case SYSTEM_EVENT_DATE:
        return (struct slice){cleaner->file.event_time.string, CLOCK_DATE_SIZE};
    case SYSTEM_FILE_NAME:
        return cleaner->file.file_name;
    default:
        /* $occurrence starts as the row's line, until load/read/occurrence.h has sorted the rows.
         */
        if (system == SYSTEM_OCCURRENCE)
            number = cleaner->extras[row].place;
        snprintf(number, sizeof cleaner->extras[row].row_number, "%" PRIu64,
                 system == SYSTEM_OCCURRENCE ? cleaner_place(cleaner, row)
                                             : cleaner->first_number + row);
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

static const char *read_with_form(const struct cleaner *cleaner, struct value_target target,
                                  struct slice text, char *scratch, struct slice *value)
{
    const struct bound_column *column = target.column;
    struct value_options options = cleaner->file.binding->schema->values;
    const bool is_typed_date =
        target.is_typed && text.size >= DATETIME_DATE_SIZE && text.data[4] == '-';

    if (target.is_typed)
        options.decimal_mark = '.';
    if (column->date_format && type_has_date(target.type) && !is_typed_date && !column->system)
        return date_format_clean(target.type.kind, column->date_format, &options, text, scratch,
                                 value);

    const char *cause = value_clean(target.type, &options, text, scratch, value);
    if (!cause && target.is_typed && column->field != NO_FIELD && cleaner->batch->has_doubles &&
        type_is_whole_number(target.type) && has_lost_digits(*value))
        return "is too long for a spreadsheet's number, which has lost its last digits; format the "
               "column as text, and enter it again";
    return cause;
}

/* For a value that `cause` refuses: it may be an amount with a currency sign. */
static const char *read_amount(struct cleaner *cleaner, size_t row, struct value_target target,
                               struct slice text, const char *cause, char *scratch,
                               struct slice *value)
{
    const struct binding *binding = cleaner->file.binding;
    char room[VALUE_MAX];
    struct slice sign;
    struct slice number;

    if (!type_is_number(target.type) || !currency_split(text, room, &sign, &number))
        return cause;
    cause = cleaner->file.drops_currency
                ? value_clean(target.type, &binding->schema->values, number, scratch, value)
                : "has a currency sign, which is dropped only in files delivered after upsertfs "
                  "upgrade";
    if (cause)
        return cause;
    memmove(scratch, value->data, value->size);
    value->data = scratch;

    const char *first =
        currencies_settle(&cleaner->currencies, (size_t)(target.column - binding->bound), sign);
    if (slice_equal(sign, slice_of(first)))
        return NULL;
    snprintf(cleaner->extras[row].cause, sizeof cleaner->extras[row].cause,
             "has another currency sign than the column's first, %s; convert the "
             "amount, or leave its sign out",
             first);
    return cleaner->extras[row].cause;
}

const char *read_value(struct cleaner *cleaner, size_t row, struct value_target target,
                       struct slice text, char scratch[static VALUE_MAX], struct slice *value)
{
    const char *cause = read_with_form(cleaner, target, text, scratch, value);

    return cause ? read_amount(cleaner, row, target, text, cause, scratch, value) : NULL;
}
