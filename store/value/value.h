/* Declared types, and the one spelling in which each value is stored. */
#ifndef VALUE_VALUE_H
#define VALUE_VALUE_H

#include "value/type.h"

/* Adds "text", "bigint", "decimal(10,2)" and so on. */
void type_add_name(struct buffer *out, struct type type);

/*
 * Checks `raw`, which is trimmed and not empty, against a type other than text. Sets `*clean` to
 * its stored spelling: `raw` itself if it is spelled so already, else text in `scratch` or a
 * constant. Returns NULL, or a constant that finishes a sentence about the value and names any
 * option that would help: "is not a decimal".
 */
const char *value_clean(struct type type, const struct value_options *options, struct slice raw,
                        char scratch[static VALUE_MAX], struct slice *clean);

/*
 * Like value_clean, for an undeclared sequence column, whose values compare as plain numbers
 * (TYPE_DECIMAL) or as ISO dates and timestamps (TYPE_TIMESTAMP). `*kind` is TYPE_TEXT until the
 * first valid value decides it. Every refusal advises declaring the column's type.
 */
const char *value_clean_sequence(enum type_kind *kind, struct slice raw,
                                 char scratch[static VALUE_MAX], struct slice *clean);

/* Whether trimmed text means empty in every type but text. */
static inline bool value_is_null_text(struct slice trimmed)
{
    return trimmed.size == 0 || (trimmed.size == 4 && memcmp(trimmed.data, "NULL", 4) == 0) ||
           (trimmed.size == 2 && memcmp(trimmed.data, "\\N", 2) == 0);
}

/* Reads 1, true, t, yes, y and 0, false, f, no, n, in any case. False for anything else. */
bool value_read_flag(struct slice raw, bool *flag);

#endif
