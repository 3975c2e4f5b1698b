/* The interface through which the decompressor and the decoder pull raw bytes. */
#ifndef FORMAT_INPUT_H
#define FORMAT_INPUT_H

#include <stddef.h>

#include "base/buffer.h"

/* Where raw bytes come from. `read` may block; it sets `*got` to 0 only at the end. */
struct byte_input {
    int (*read)(void *context, void *into, size_t room, size_t *got);
    void *context;
};

#endif
