/* Which type an undeclared column could be declared as. This informs columns.csv and no more. */
#ifndef VALUE_DETECT_H
#define VALUE_DETECT_H

#include "value/datetime.h"
#include "value/number.h"

/* A column's findings are a set of these bits, which is stored. Join two sets with `|`. */
enum {
    DETECTED_NOTHING = 0,
    DETECTED_TEXT = 1, /* once set, no further value can matter */
    DETECTED_BIGINT = 2,
    DETECTED_DECIMAL = 4,
    DETECTED_DOUBLE = 8,
    DETECTED_BOOLEAN = 16,
    DETECTED_DATE = 32,
    DETECTED_TIMESTAMP = 64,
};

/* The findings from one value that is not empty. */
unsigned detect_value(struct slice raw);

/*
 * A quick test that such a value would not change the type that the findings give. It may miss one.
 */
static ALWAYS_INLINE bool detect_is_nothing_new(unsigned type_mask, struct slice raw)
{
    if (type_mask == DETECTED_BIGINT)
        return number_is_natural(raw);
    if (type_mask & DETECTED_TIMESTAMP)
        return datetime_is_usual(raw);
    return (type_mask & DETECTED_DECIMAL) && number_is_short(raw);
}

/* The narrowest type that fits every value seen; text if there were none. */
struct type detect_type(unsigned type_mask);

#endif
