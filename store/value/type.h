/* The types that a column can have, and the options that bear on how their values are spelled. */
#ifndef VALUE_TYPE_H
#define VALUE_TYPE_H

#include <stddef.h>

#include "base/buffer.h"

/* These numbers are stored. */
enum type_kind {
    TYPE_TEXT = 0,
    TYPE_BIGINT = 1,
    TYPE_DECIMAL = 2,
    TYPE_DOUBLE = 3,
    TYPE_BOOLEAN = 4,
    TYPE_DATE = 5,
    TYPE_TIMESTAMP = 6,
};

enum {
    /* No stored spelling of a type other than text is longer, and none needs CSV quotes. */
    VALUE_MAX = 1100,
    DECIMAL_PRECISION_MAX = 1000,
};

struct type {
    enum type_kind kind;
    unsigned precision; /* of decimal(p,s); 0 for a plain decimal and for every other kind */
    unsigned scale;
};

enum date_order {
    DATE_ORDER_NONE,
    DATE_ORDER_DMY,
    DATE_ORDER_MDY,
};

struct value_options {
    enum date_order date_order;
    char decimal_mark;     /* '.', ',' or 0 */
    unsigned century_from; /* the first of the hundred years that two digits stand for; or 0 */
};

static inline bool type_equal(struct type a, struct type b)
{
    return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale;
}

static inline bool type_is_number(struct type type)
{
    return type.kind == TYPE_BIGINT || type.kind == TYPE_DECIMAL || type.kind == TYPE_DOUBLE;
}

static inline bool type_is_whole_number(struct type type)
{
    return type.kind == TYPE_BIGINT || (type.precision && type.scale == 0);
}

static inline bool type_has_date(struct type type)
{
    return type.kind == TYPE_DATE || type.kind == TYPE_TIMESTAMP;
}

#endif
