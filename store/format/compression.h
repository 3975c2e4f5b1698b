/* Streaming gzip and zstd decompression. Uncompressed input passes through unchanged. */
#ifndef FORMAT_COMPRESSION_H
#define FORMAT_COMPRESSION_H

#include "format/peek.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
};

struct decompressor {
    struct peekable_input source;
    enum compression compression;
    struct z_stream_s *gzip;
    struct ZSTD_DCtx_s *zstd;
    char *storage;
    struct slice pending; /* read into the storage, and not yet decompressed */
    bool in_member;       /* a gzip member or zstd frame has begun and not ended */
    bool tried_out;       /* the trial that looks for a decompression bomb has run */
    uint64_t bytes_in;
    uint64_t bytes_out;
};

/* Reads the first bytes. Release it after a failure too. */
int decompressor_init(struct decompressor *decompressor, struct byte_input input);
void decompressor_release(struct decompressor *decompressor);

/* The decompressed bytes. Input that is damaged, truncated or expands too far gives EBADMSG. */
struct byte_input decompressor_output(struct decompressor *decompressor);

/* Appends `bytes` as one gzip member or zstd frame, which can be concatenated with others. */
int compress_member(enum compression compression, struct slice bytes, struct buffer *out);

/* Which compression a file's first bytes announce, whatever its name says. */
enum compression compression_of(struct slice start);

/* Decompresses all of `input`, passing each chunk to `take`. An error from `take` stops it. */
int decompress_input(struct byte_input input, int (*take)(void *context, struct slice bytes),
                     void *context);

#endif
