/* Streaming decompression, with a limit on growth. Other input passes through unchanged. */
#ifndef FORMAT_COMPRESSION_H
#define FORMAT_COMPRESSION_H

#include "format/codec.h"
#include "format/peek.h"

/* Which compressions are recognised. */
enum compression_set {
    COMPRESSIONS_USUAL, /* gzip and zstd */
    COMPRESSIONS_ALL,
    COMPRESSIONS_NONE,
};

struct decompressor {
    struct peekable_input source;
    enum compression compression;
    struct codec_step step; /* its input lies in the storage */
    char *storage;
    bool tried_out; /* the trial that looks for a decompression bomb has run */
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t archive_size; /* set by the caller if the input comes out of an archive */
};

/* Reads the first bytes. Release it after a failure too. */
int decompressor_init(struct decompressor *decompressor, struct byte_input input,
                      enum compression_set compressions);
void decompressor_release(struct decompressor *decompressor);

/* The decompressed bytes. Input that is damaged, truncated or expands too far gives EBADMSG. */
struct byte_input decompressor_output(struct decompressor *decompressor);

/* The limit on growth: whether delivered bytes have given too many. */
bool growth_is_too_large(uint64_t bytes_in, uint64_t bytes_out);

/* EBADMSG if they have. */
int growth_check(uint64_t bytes_in, uint64_t bytes_out);

#endif
