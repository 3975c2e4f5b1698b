/* Amounts that are written with a currency sign. */
#ifndef VALUE_CURRENCY_H
#define VALUE_CURRENCY_H

#include "value/type.h"

enum {
    CURRENCY_SIZE = 8 /* holds any sign as a string */
};

/*
 * Splits an amount like $1,250.00, -9,13 kr or (US$ 18.20) into its sign, which then points into
 * `raw`, and the rest, which is put in `scratch`. False if it has no sign where one may stand.
 */
bool currency_split(struct slice raw, char scratch[static VALUE_MAX], struct slice *sign,
                    struct slice *number);

#endif
