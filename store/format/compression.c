#include "format/compression.h"

#define ZLIB_CONST

#include <errno.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    CHUNK_SIZE = 64 << 10,
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* the 16 asks zlib for gzip's wrapper */
    GZIP_MEMORY_LEVEL = 8,
    GROWTH_BYTES_MAX = 1 << 30,
    GROWTH_RATIO_MAX = 1000,
    /* An archive over the ratio limit reaches the size limit within this much input. */
    STORAGE_SIZE = GROWTH_BYTES_MAX / GROWTH_RATIO_MAX,
    SUSPECT_BYTES = 16 << 20,
    SUSPECT_RATIO = 100,
};

enum compression compression_of(struct slice start)
{
    /* pzstd starts its files with one of the sixteen kinds of skippable frame. */
    bool skippable = start.size > 0 && (start.data[0] & 0xF0) == 0x50 &&
                     slice_starts_with(slice_after(start, 1), "\x2A\x4D\x18");

    if (slice_starts_with(start, "\x1F\x8B"))
        return COMPRESSION_GZIP;
    return skippable || slice_starts_with(start, "\x28\xB5\x2F\xFD") ? COMPRESSION_ZSTD
                                                                     : COMPRESSION_NONE;
}

static void *zlib_allocate(void *context, unsigned count, unsigned size)
{
    (void)context;
    return memory_new((size_t)count * size);
}

static void zlib_free(void *context, void *pointer)
{
    (void)context;
    memory_free(pointer);
}

static int start_gzip(struct decompressor *decompressor)
{
    decompressor->gzip = memory_new(sizeof *decompressor->gzip);
    if (!decompressor->gzip)
        return ENOMEM;
    *decompressor->gzip = (z_stream){.zalloc = zlib_allocate, .zfree = zlib_free};
    return inflateInit2(decompressor->gzip, GZIP_WINDOW_BITS) == Z_OK ? 0 : error_plain(ENOMEM);
}

int decompressor_init(struct decompressor *decompressor, struct byte_input input)
{
    struct slice start;

    *decompressor = (struct decompressor){.source.input = input};
    int error = peekable_peek(&decompressor->source, &start);
    if (error)
        return error;
    decompressor->compression = compression_of(start);
    if (decompressor->compression == COMPRESSION_NONE)
        return 0;

    decompressor->storage = memory_new(STORAGE_SIZE);
    if (!decompressor->storage)
        return ENOMEM;
    if (decompressor->compression == COMPRESSION_GZIP)
        return start_gzip(decompressor);
    decompressor->zstd = ZSTD_createDCtx();
    return decompressor->zstd ? 0 : error_plain(ENOMEM);
}

void decompressor_release(struct decompressor *decompressor)
{
    if (decompressor->gzip)
        inflateEnd(decompressor->gzip);
    memory_free(decompressor->gzip);
    ZSTD_freeDCtx(decompressor->zstd);
    memory_free(decompressor->storage);
    *decompressor = (struct decompressor){0};
}

static int step_gzip(struct decompressor *decompressor, void *into, size_t room, size_t *got)
{
    z_stream *stream = decompressor->gzip;
    struct slice *pending = &decompressor->pending;

    if (!decompressor->in_member) {
        /* Tapes and block devices pad a file with zeros. */
        while (pending->size && pending->data[0] == 0)
            *pending = slice_after(*pending, 1);
        if (pending->size == 0)
            return 0;
        inflateReset(stream);
    }
    stream->next_in = (const Bytef *)pending->data;
    stream->avail_in = (uInt)pending->size;
    stream->next_out = into;
    stream->avail_out = (uInt)room;

    int result = inflate(stream, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR)
        return error_plain(ENOMEM);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return error_set(EBADMSG, "the gzip data is damaged (%s); deliver the file again",
                         stream->msg ? stream->msg : zError(result));
    *pending = slice_after(*pending, pending->size - stream->avail_in);
    *got = room - stream->avail_out;
    decompressor->in_member = result != Z_STREAM_END;
    return 0;
}

static int step_zstd(struct decompressor *decompressor, void *into, size_t room, size_t *got)
{
    ZSTD_inBuffer in = {decompressor->pending.data, decompressor->pending.size, 0};
    ZSTD_outBuffer out = {into, room, 0};
    size_t result = ZSTD_decompressStream(decompressor->zstd, &out, &in);

    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return error_plain(ENOMEM);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return error_set(EBADMSG, "the zstd data needs a window of over 128 MiB; "
                                  "compress the file without --long");
    if (ZSTD_isError(result))
        return error_set(EBADMSG, "the zstd data is damaged (%s); deliver the file again",
                         ZSTD_getErrorName(result));
    decompressor->pending = slice_after(decompressor->pending, in.pos);
    *got = out.pos;
    decompressor->in_member = result != 0;
    return 0;
}

/* Reads more input into `pending`. The storage wraps only once it is full and fully consumed. */
static int refill(struct decompressor *decompressor)
{
    size_t used = (size_t)(decompressor->bytes_in % STORAGE_SIZE);
    size_t room = STORAGE_SIZE - used < CHUNK_SIZE ? STORAGE_SIZE - used : CHUNK_SIZE;
    size_t got;
    int error = peekable_read(&decompressor->source, decompressor->storage + used, room, &got);

    if (error)
        return error;
    decompressor->pending.data = decompressor->storage + used - decompressor->pending.size;
    decompressor->pending.size += got;
    decompressor->bytes_in += got;
    return 0;
}

static int read_compressed(struct decompressor *decompressor, void *into, size_t room, size_t *got)
{
    *got = 0;
    while (*got == 0) {
        int error = decompressor->pending.size ? 0 : refill(decompressor);
        bool drained = decompressor->pending.size == 0;

        if (error || (drained && !decompressor->in_member))
            return error;
        error = decompressor->gzip ? step_gzip(decompressor, into, room, got)
                                   : step_zstd(decompressor, into, room, got);
        if (error)
            return error;
        if (drained && *got == 0 && decompressor->in_member)
            return error_set(EBADMSG, "the %s data is truncated; deliver the whole file again",
                             decompressor->gzip ? "gzip" : "zstd");
    }

    decompressor->bytes_out += *got;
    return 0;
}

static int check_growth(uint64_t bytes_in, uint64_t bytes_out)
{
    if (bytes_out <= GROWTH_BYTES_MAX || bytes_out / GROWTH_RATIO_MAX <= bytes_in)
        return 0;
    return error_set(EBADMSG, "the compressed file grows past 1 GiB and 1,000 times its size; "
                              "if that is right, deliver it uncompressed");
}

/* Returns the decompressed size of `start`, stopping at an error or just past the size limit. */
static uint64_t measure(struct slice start)
{
    struct decompressor trial;
    char *chunk = memory_new(CHUNK_SIZE);
    size_t got = 1;
    int error = decompressor_init(&trial, byte_input_of(&start));

    while (chunk && !error && got && trial.bytes_out <= GROWTH_BYTES_MAX + GROWTH_RATIO_MAX)
        error = read_compressed(&trial, chunk, CHUNK_SIZE, &got);

    uint64_t size = trial.bytes_out;
    decompressor_release(&trial);
    memory_free(chunk);
    return size;
}

/*
 * Loading 1 GiB of rows takes far longer than decompressing it. So an archive that expands
 * suspiciously fast gets a trial decompression, which refuses it sooner. If the trial cannot be
 * completed, read_output still enforces the limit.
 */
static int try_out(struct decompressor *decompressor)
{
    decompressor->tried_out = true;
    if (decompressor->bytes_in > STORAGE_SIZE)
        return 0;
    while (decompressor->bytes_in < STORAGE_SIZE && !decompressor->source.ended) {
        int error = refill(decompressor);

        if (error)
            return error;
    }

    struct slice start = {decompressor->storage, (size_t)decompressor->bytes_in};
    return check_growth(start.size, measure(start));
}

static int read_output(void *context, void *into, size_t room, size_t *got)
{
    struct decompressor *decompressor = context;

    if (decompressor->compression == COMPRESSION_NONE)
        return peekable_read(&decompressor->source, into, room, got);

    int error = read_compressed(decompressor, into, room, got);
    if (!error && !decompressor->tried_out && decompressor->bytes_out > SUSPECT_BYTES &&
        decompressor->bytes_out / SUSPECT_RATIO > decompressor->bytes_in)
        error = try_out(decompressor);
    return error ? error : check_growth(decompressor->bytes_in, decompressor->bytes_out);
}

struct byte_input decompressor_output(struct decompressor *decompressor)
{
    return (struct byte_input){read_output, decompressor};
}

int decompress_input(struct byte_input input, int (*take)(void *context, struct slice bytes),
                     void *context)
{
    struct decompressor decompressor = {0};
    char *chunk = memory_new(CHUNK_SIZE);
    int error = chunk ? decompressor_init(&decompressor, input) : ENOMEM;

    while (!error) {
        size_t got;

        error = read_output(&decompressor, chunk, CHUNK_SIZE, &got);
        if (error || got == 0)
            break;
        error = take(context, (struct slice){chunk, got});
    }
    decompressor_release(&decompressor);
    memory_free(chunk);
    return error;
}

static int add_gzip_member(struct slice bytes, struct buffer *out)
{
    z_stream stream = {.zalloc = zlib_allocate, .zfree = zlib_free};

    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return error_plain(ENOMEM);
    stream.next_in = (const Bytef *)bytes.data;
    stream.avail_in = (uInt)bytes.size;
    stream.avail_out = (uInt)deflateBound(&stream, bytes.size);
    stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);

    bool done = stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    if (done)
        out->size += stream.total_out;
    deflateEnd(&stream);
    return done ? 0 : error_plain(ENOMEM);
}

static int add_zstd_frame(struct slice bytes, struct buffer *out)
{
    size_t room = ZSTD_compressBound(bytes.size);
    char *end = buffer_reserve(out, room);

    if (!end)
        return ENOMEM;

    size_t size = ZSTD_compress(end, room, bytes.data, bytes.size, 1);
    if (ZSTD_isError(size))
        return error_plain(ENOMEM);
    out->size += size;
    return 0;
}

int compress_member(enum compression compression, struct slice bytes, struct buffer *out)
{
    if (compression == COMPRESSION_GZIP)
        return add_gzip_member(bytes, out);
    if (compression == COMPRESSION_ZSTD)
        return add_zstd_frame(bytes, out);
    buffer_add_slice(out, bytes);
    return buffer_status(out);
}
