/* Compression: zstd frames, with a pair of contexts kept for each thread, and LZ4 blocks. */
#ifndef BASE_COMPRESS_H
#define BASE_COMPRESS_H

#include "base/buffer.h"

enum compress_effort {
    COMPRESS_NEARBY,   /* where only what has just come is likely to come again */
    COMPRESS_QUICK,    /* while someone waits */
    COMPRESS_THOROUGH, /* in the background */
};

/* Both replace the contents of `out`. A frame that squeeze did not write gives EUCLEAN. */
int compress_zstd(struct slice plain, enum compress_effort effort, struct buffer *out);
int decompress_zstd(struct slice frame, struct buffer *out);

/*
 * Adds an LZ4 block, which is larger than a frame but quicker to make and to read. False if it
 * cannot.
 */
bool compress_lz4(struct slice plain, struct buffer *out);

/* Replaces the contents of `out` with the `size` bytes that the block was made of. */
int decompress_lz4(struct slice block, uint64_t size, struct buffer *out);

#endif
