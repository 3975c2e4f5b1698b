/* Undoes gzip and zstd as a stream, and lets any other bytes through. */
#ifndef FORMAT_COMPRESSION_H
#define FORMAT_COMPRESSION_H

#include "format/peek.h"

struct csv_decompressor {
    struct csv_source source;
    enum csv_compression compression;
    struct z_stream_s *gzip;
    struct ZSTD_DCtx_s *zstd;
    char *storage;
    struct text pending; /* read into the storage, and not yet decompressed */
    bool in_member;      /* a gzip member or zstd frame has begun and not ended */
    bool tried_out;      /* its growth has been measured ahead */
    uint64_t bytes_in;
    uint64_t bytes_out;
};

/* Reads the first bytes. Release it after a failure too. */
int csv_decompressor_init(struct csv_decompressor *decompressor, struct csv_input input);
void csv_decompressor_release(struct csv_decompressor *decompressor);

/* Its output, which gives EBADMSG for an archive that is damaged, cut short or grows too much. */
struct csv_input csv_decompressor_output(struct csv_decompressor *decompressor);

/* Adds `bytes` as one member, which may stand before or after others. */
int csv_compress(enum csv_compression compression, struct text bytes, struct buffer *out);

#endif
