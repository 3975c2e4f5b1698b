/* Infers a type for an undeclared column. The result is only reported, in columns.csv. */
#ifndef VALUE_DETECT_H
#define VALUE_DETECT_H

#include "value/datetime.h"
#include "value/number.h"

/* A column's type mask has one of these bits for each kind of value seen. Masks are stored. */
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

/* Returns the type mask for one value, which must not be empty. */
unsigned detect_value(struct slice raw);

/* A fast check that a non-empty value cannot change the inferred type. False means unknown. */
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

/* What a field looks like to a person, whatever options it would take to read it. */
enum value_shape {
    SHAPE_EMPTY,
    SHAPE_TEXT,
    SHAPE_NUMBER,
    SHAPE_DATE,
};

enum value_shape detect_shape(struct slice field);

#endif
