/*
 * A delta makes one run of bytes out of another, its base. It is a list of steps, each a number,
 * its length times 2, and then:
 *
 *   plus 0  a number: the offset in the base to copy from
 *   plus 1  that many new bytes
 */
#ifndef STORAGE_BLOCK_DELTA_H
#define STORAGE_BLOCK_DELTA_H

#include "base/varint.h"

/* Writes the steps for one stretch of a base, from its start to its end. Start one as {0}. */
struct delta_encoder {
    struct buffer steps;
    const char *base;
    size_t copied_from; /* a copy from here on is yet to be written */
    size_t size;        /* of the result so far, without that copy */
};

void delta_encoder_start(struct delta_encoder *delta_encoder, const char *base,
                         const char *stretch);
void delta_encoder_release(struct delta_encoder *delta_encoder);

/* Keeps the base up to `old`, which lies in it, and puts `new` in the place of that. */
void delta_encoder_replace(struct delta_encoder *delta_encoder, struct slice old, struct slice new);

/* The same, without looking for what the two have in common. */
void delta_encoder_replace_all(struct delta_encoder *delta_encoder, struct slice old,
                               struct slice new);

/* Keeps the base up to `end`, and writes the last step. */
void delta_encoder_finish(struct delta_encoder *delta_encoder, const char *end);

void delta_add_bytes(struct buffer *delta, struct slice bytes);

/* Adds the result. False if the delta does not fit the base. */
bool delta_apply(struct slice delta, struct slice base, struct buffer *out);

/* Adds the one delta that does what `first` and then `second` do. The second copies in order. */
void delta_compose(struct slice first, struct slice second, struct buffer *out);

#endif
