/* Tells text from bytes that only claim to be. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/slice.h"

#define CSV_UTF8_BOM "\xEF\xBB\xBF"

enum {
    CSV_CHARACTER_MAX = 4,
    CSV_CONTROL_Z = 0x1A,
};

/* How many of the leading bytes are whole UTF-8 characters other than NUL. */
size_t csv_utf8_prefix(struct text bytes);

#endif
