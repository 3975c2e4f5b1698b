/* Reads COBOL's numbers: zoned, packed, binary and edited. */
#ifndef FORMAT_FIXED_NUMBER_H
#define FORMAT_FIXED_NUMBER_H

#include "format/code_page.h"
#include "format/options.h"

enum {
    FIXED_DIGITS_MAX = 38,
    FIXED_NUMBER_MAX = 2 * FIXED_DIGITS_MAX + 8, /* bytes that one can take as text */
};

/*
 * Writes a field's value as a plain decimal, or nothing if the field is blank. Returns the end, or
 * NULL if the field has a bad digit or sign.
 */
char *fixed_number_decode(const struct fixed_field *field, const struct code_page *page,
                          const unsigned char *bytes, char *to);

#endif
