/* Compression: zstd frames, with a pair of contexts kept for each thread, and LZ4 blocks. */
#ifndef BASE_COMPRESS_H
#define BASE_COMPRESS_H

#include "base/buffer.h"

enum compress_effort {
    COMPRESS_NEARBY,   /* for data whose repeats lie close together */
    COMPRESS_HASTY,    /* for what compaction will soon compress again */
    COMPRESS_QUICK,    /* for work that a caller is waiting on */
    COMPRESS_THOROUGH, /* for background work */
};

/* Both replace the contents of `out`. A frame that cannot be decoded gives EUCLEAN. */
int compress_zstd(struct slice plain, enum compress_effort effort, struct buffer *out);
int decompress_zstd(struct slice frame, struct buffer *out);

/* The same, but these add to `out`, or fill exactly `size` bytes. */
int decompress_zstd_append(struct slice frame, struct buffer *out);
int decompress_zstd_at(struct slice frame, char *into, size_t size);

/* Appends an LZ4 block, which is larger than zstd's output but faster. False on failure. */
bool compress_lz4(struct slice plain, struct buffer *out);

/* Replaces the contents of `out` with the `size` bytes that the block was made of. */
int decompress_lz4(struct slice block, uint64_t size, struct buffer *out);
int decompress_lz4_at(struct slice block, char *into, size_t size);

#endif
