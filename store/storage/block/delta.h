/*
 * Delta encoding: a delta builds a byte string from another, its base. It is a list of steps. Each
 * starts with a number, its length times 2 plus a flag, and the flag says what follows:
 *
 *   flag 0  a number: the offset in the base to copy from
 *   flag 1  that many new bytes
 */
#ifndef STORAGE_BLOCK_DELTA_H
#define STORAGE_BLOCK_DELTA_H

#include "base/varint.h"

/* Encodes the changes to one range of a base, in ascending order. Start one as {0}. */
struct delta_encoder {
    struct buffer steps;
    const char *base;
    size_t copied_from; /* the offset in the base of the copy step that is still pending */
    size_t size;        /* of the result so far, without that copy */
};

void delta_encoder_start(struct delta_encoder *delta_encoder, const char *base,
                         const char *range_start);
void delta_encoder_release(struct delta_encoder *delta_encoder);

/* Copies the base up to `old`, which must point into it, and replaces `old` with `new`. */
void delta_encoder_replace(struct delta_encoder *delta_encoder, struct slice old, struct slice new);

/* The same, without trimming the prefix and suffix that the two share. */
void delta_encoder_replace_all(struct delta_encoder *delta_encoder, struct slice old,
                               struct slice new);

/* Copies the rest of the base up to `end`, as the last step. */
void delta_encoder_finish(struct delta_encoder *delta_encoder, const char *end);

void delta_add_bytes(struct buffer *delta, struct slice bytes);

/* Appends the result to `out`. False if the delta is malformed or reaches outside the base. */
bool delta_apply(struct slice delta, struct slice base, struct buffer *out);

/* Appends a delta equal to `first` followed by `second`, whose copy offsets must ascend. */
void delta_compose(struct slice first, struct slice second, struct buffer *out);

#endif
