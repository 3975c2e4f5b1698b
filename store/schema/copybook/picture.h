/* COBOL's PICTURE strings, such as X(20), S9(7)V99 and -ZZ,ZZ9.99. */
#ifndef SCHEMA_COPYBOOK_PICTURE_H
#define SCHEMA_COPYBOOK_PICTURE_H

#include "base/buffer.h"
#include "format/options.h"

/*
 * Describes the item as it is in USAGE DISPLAY: sets `usage`, `size`, `digits`, `scale` and
 * `is_signed`. For an edited number, `mask` gets what `picture` is to be. `point` is '.' or ','.
 * Returns NULL, or a constant that finishes a sentence about the picture.
 */
const char *picture_read(struct slice picture, char point, struct fixed_field *field,
                         struct buffer *mask);

#endif
