/* Dates and timestamps in the one spelling that a column's FORMAT gives. */
#ifndef VALUE_DATE_FORMAT_H
#define VALUE_DATE_FORMAT_H

#include "value/type.h"

/* Returns NULL for a usable format; else a constant that says what is wrong and what to write. */
const char *date_format_check(const char *format);

/* Like value_clean, for TYPE_DATE or TYPE_TIMESTAMP. The format must have passed its check. */
const char *date_format_clean(enum type_kind kind, const char *format,
                              const struct value_options *options, struct slice raw,
                              char scratch[static VALUE_MAX], struct slice *clean);

#endif
