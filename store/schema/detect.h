/* Which type an undeclared column could be declared as. This informs columns.csv and no more. */
#ifndef SCHEMA_DETECT_H
#define SCHEMA_DETECT_H

#include "schema/value.h"

/* A column's findings are a set of bits, which is stored. Join two sets with `|`. */
enum {
    DETECTED_NOTHING = 0,
    DETECTED_TEXT = 1, /* once set, no further value can matter */
};

/* The findings from one value that is not empty. */
unsigned detect_value(struct text raw);

/* The narrowest type that fits every value seen; text if there were none. */
struct type detect_type(unsigned findings);

#endif
