/* Undoes gzip and zstd as a stream, and lets any other bytes through. */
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
    bool tried_out;       /* its growth has been measured ahead */
    uint64_t bytes_in;
    uint64_t bytes_out;
};

/* Reads the first bytes. Release it after a failure too. */
int decompressor_init(struct decompressor *decompressor, struct byte_input input);
void decompressor_release(struct decompressor *decompressor);

/* Its output, which gives EBADMSG for an archive that is damaged, cut short or grows too much. */
struct byte_input decompressor_output(struct decompressor *decompressor);

/* Adds `bytes` as one member, which may stand before or after others. */
int compress_member(enum compression compression, struct slice bytes, struct buffer *out);

/* Which compression a file's first bytes announce, whatever its name says. */
enum compression compression_of(struct slice start);

/* Decompresses all of `input`, handing each stretch to `take`, whose error stops it. */
int decompress_input(struct byte_input input, int (*take)(void *context, struct slice bytes),
                     void *context);

#endif
