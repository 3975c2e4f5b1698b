/* Reads one value as a type, by the rules of its column and of the table. */
#ifndef LOAD_CLEAN_READ_VALUE_H
#define LOAD_CLEAN_READ_VALUE_H

#include "load/clean/cleaner.h"

/* What text is to be read as. */
struct value_target {
    const struct bound_column *column;
    struct type type;
    bool
        is_typed; /* a number has a decimal point and a date is in ISO form, whatever the options */
};

/* `text` is trimmed and not empty. Like value_clean; the cause lasts as long as the row. */
const char *read_value(struct cleaner *cleaner, size_t row, struct value_target target,
                       struct slice text, char scratch[static VALUE_MAX], struct slice *value);

/* `kind` is that of the column or expression that takes it. */
struct slice read_system_value(struct cleaner *cleaner, size_t row, enum system_column system,
                               enum type_kind kind);

#endif
