/* An input whose first bytes can be looked at before they are read. Start one as {.input = ...}. */
#ifndef FORMAT_PEEK_H
#define FORMAT_PEEK_H

#include "format/input.h"

struct peekable_input {
    struct byte_input input;
    bool ended;  /* the input reported its end, and is not read again */
    bool failed; /* an error came from the input itself */
    char start[16];
    size_t start_size;
    size_t start_taken;
};

/* The first bytes; fewer than `start` holds only if there are no more. Call before any read. */
int peekable_peek(struct peekable_input *source, struct slice *start);

int peekable_read(struct peekable_input *source, void *into, size_t room, size_t *got);

/* An input that takes its bytes off the front of `*bytes`. */
struct byte_input byte_input_of(struct slice *bytes);

#endif
