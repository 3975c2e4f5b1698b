/* Raw bytes on their way to becoming text. */
#ifndef FORMAT_INPUT_H
#define FORMAT_INPUT_H

#include <stddef.h>

#include "format/csv/dialect.h"

/* Where raw bytes come from. `read` may block; it sets `*got` to 0 only at the end. */
struct byte_input {
    int (*read)(void *context, void *into, size_t room, size_t *got);
    void *context;
};

/* Which compression a file's first bytes announce, whatever its name says. */
enum compression compression_of(struct slice start);

/* Decompresses all of `input`, handing each stretch to `take`, whose error stops it. */
int decompress_input(struct byte_input input, int (*take)(void *context, struct slice bytes),
                     void *context);

/* Whether iconv can read this encoding. */
bool encoding_exists(const char *name);

#endif
