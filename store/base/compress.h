/* Compression: zstd frames, with a pair of contexts kept for each thread, and LZ4 blocks. */
#ifndef BASE_COMPRESS_H
#define BASE_COMPRESS_H

#include "base/buffer.h"

enum squeeze_effort {
    SQUEEZE_NEARBY,   /* where only what has just come is likely to come again */
    SQUEEZE_QUICK,    /* while someone waits */
    SQUEEZE_THOROUGH, /* in the background */
};

/* Both replace the contents of `out`. A frame that squeeze did not write gives EUCLEAN. */
int squeeze(struct text plain, enum squeeze_effort effort, struct buffer *out);
int unsqueeze(struct text frame, struct buffer *out);

/*
 * Adds an LZ4 block, which is larger than a frame but quicker to make and to read. False if it
 * cannot.
 */
bool squeeze_lightly(struct text plain, struct buffer *out);

/* Replaces the contents of `out` with the `size` bytes that the block was made of. */
int unsqueeze_lightly(struct text block, uint64_t size, struct buffer *out);

#endif
