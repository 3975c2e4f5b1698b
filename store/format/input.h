/* The interface through which readers pull raw bytes. */
#ifndef FORMAT_INPUT_H
#define FORMAT_INPUT_H

#include <stddef.h>

#include "base/scratch.h"

/* Where raw bytes come from. `read` may block; it sets `*got` to 0 only at the end. */
struct byte_input {
    int (*read)(void *context, void *into, size_t room, size_t *got);
    void *context;

    /* Makes the next read start at an offset. NULL if the bytes can be read only once. */
    int (*seek)(void *context, uint64_t offset);
    uint64_t size; /* 0 if it is not known, as while the file is still being written */
};

/* Reads until `into` is full or the input ends. */
int byte_input_fill(struct byte_input input, void *into, size_t room, size_t *got);

/* Reads to the end, passing each chunk to `take`, if that is not NULL. Its error stops it. */
int byte_input_drain(struct byte_input input, int (*take)(void *context, struct slice bytes),
                     void *context);

/* Reads a scratch file, which must not move while this is in use. */
struct scratch_input {
    struct scratch bytes;
    uint64_t offset;
};

struct byte_input scratch_input_start(struct scratch_input *spool);

/* Adds all of `input` to `spool`, and gives an input that reads that and can seek. */
int byte_input_spool(struct byte_input *input, struct scratch_input *spool);

#endif
