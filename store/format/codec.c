#include "format/codec.h"

#define ZLIB_CONST

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* the 16 asks zlib for gzip's wrapper */
    GZIP_MEMORY_LEVEL = 8,
    XZ_MEMORY_MAX = 130 << 20, /* a dictionary of 128 MiB, and the decoder's own state */
};

static int refuse_damage(const char *name, const char *cause)
{
    return error_set(EBADMSG, "the %s data is damaged (%s); deliver the file again", name, cause);
}

static int end_step(struct codec_step *step, size_t input_left, size_t room_left, bool ends_member)
{
    step->input = slice_after(step->input, step->input.size - input_left);
    step->produced = step->room - room_left;
    step->in_member = !ends_member;
    return 0;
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

static int step_gzip(struct codec_step *step)
{
    z_stream *stream = step->state;

    if (!stream) {
        stream = step->state = memory_new(sizeof *stream);
        if (!stream)
            return ENOMEM;
        *stream = (z_stream){.zalloc = zlib_allocate, .zfree = zlib_free};
        if (inflateInit2(stream, GZIP_WINDOW_BITS) != Z_OK)
            return error_plain(ENOMEM);
    }
    if (!step->in_member)
        inflateReset(stream);
    stream->next_in = (const Bytef *)step->input.data;
    stream->avail_in = (uInt)step->input.size;
    stream->next_out = (Bytef *)step->output;
    stream->avail_out = (uInt)step->room;

    int result = inflate(stream, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR)
        return error_plain(ENOMEM);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return refuse_damage("gzip", stream->msg ? stream->msg : zError(result));
    return end_step(step, stream->avail_in, stream->avail_out, result == Z_STREAM_END);
}

static void destroy_gzip(void *stream)
{
    inflateEnd(stream);
    memory_free(stream);
}

static int step_zstd(struct codec_step *step)
{
    ZSTD_inBuffer in = {step->input.data, step->input.size, 0};
    ZSTD_outBuffer out = {step->output, step->room, 0};

    if (!step->state)
        step->state = ZSTD_createDCtx();
    if (!step->state)
        return error_plain(ENOMEM);

    size_t result = ZSTD_decompressStream(step->state, &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return error_plain(ENOMEM);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return error_set(EBADMSG, "the zstd data needs a window of over 128 MiB; "
                                  "compress the file without --long");
    if (ZSTD_isError(result))
        return refuse_damage("zstd", ZSTD_getErrorName(result));
    return end_step(step, in.size - in.pos, out.size - out.pos, result == 0);
}

static void destroy_zstd(void *context)
{
    ZSTD_freeDCtx(context);
}

static int step_bzip2(struct codec_step *step)
{
    bz_stream *stream = step->state ? step->state : memory_zeroed(1, sizeof *stream);

    step->state = stream;
    if (!stream)
        return ENOMEM;
    if (!step->in_member) {
        BZ2_bzDecompressEnd(stream);
        if (BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK)
            return error_plain(ENOMEM);
    }
    stream->next_in = (char *)step->input.data;
    stream->avail_in = (unsigned)step->input.size;
    stream->next_out = step->output;
    stream->avail_out = (unsigned)step->room;

    int result = BZ2_bzDecompress(stream);
    if (result == BZ_MEM_ERROR)
        return error_plain(ENOMEM);
    if (result != BZ_OK && result != BZ_STREAM_END)
        return refuse_damage("bzip2", result == BZ_DATA_ERROR ? "bad block" : "bad header");
    return end_step(step, stream->avail_in, stream->avail_out, result == BZ_STREAM_END);
}

static void destroy_bzip2(void *stream)
{
    BZ2_bzDecompressEnd(stream);
    memory_free(stream);
}

static int step_xz(struct codec_step *step)
{
    lzma_stream *stream = step->state ? step->state : memory_zeroed(1, sizeof *stream);

    step->state = stream;
    if (!stream || (!step->in_member && lzma_stream_decoder(stream, XZ_MEMORY_MAX, 0) != LZMA_OK))
        return error_plain(ENOMEM);
    stream->next_in = (const uint8_t *)step->input.data;
    stream->avail_in = step->input.size;
    stream->next_out = (uint8_t *)step->output;
    stream->avail_out = step->room;

    lzma_ret result = lzma_code(stream, LZMA_RUN);
    if (result == LZMA_MEM_ERROR)
        return error_plain(ENOMEM);
    if (result == LZMA_MEMLIMIT_ERROR)
        return error_set(EBADMSG, "the xz data needs a dictionary of over 128 MiB; "
                                  "compress the file with a level from -0 to -9");
    if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR)
        return refuse_damage("xz", result == LZMA_DATA_ERROR ? "bad block" : "bad header");
    return end_step(step, stream->avail_in, stream->avail_out, result == LZMA_STREAM_END);
}

static void destroy_xz(void *stream)
{
    lzma_end(stream);
    memory_free(stream);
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

static int add_bzip2_stream(struct slice bytes, struct buffer *out)
{
    unsigned size = (unsigned)(bytes.size + bytes.size / 100 + 600); /* as its manual says */
    char *end = buffer_reserve(out, size);

    if (!end || BZ2_bzBuffToBuffCompress(end, &size, bytes.size ? (char *)bytes.data : end,
                                         (unsigned)bytes.size, 1, 0, 0) != BZ_OK)
        return error_plain(ENOMEM);
    out->size += size;
    return 0;
}

static int add_xz_stream(struct slice bytes, struct buffer *out)
{
    const size_t room = lzma_stream_buffer_bound(bytes.size);

    if (!buffer_reserve(out, room) ||
        lzma_easy_buffer_encode(0, LZMA_CHECK_CRC64, NULL, (const uint8_t *)bytes.data, bytes.size,
                                (uint8_t *)out->data, &out->size, out->size + room) != LZMA_OK)
        return error_plain(ENOMEM);
    return 0;
}

static const struct codec codecs[] = {
    [COMPRESSION_GZIP] = {"gzip", ".gz", true, step_gzip, destroy_gzip, add_gzip_member},
    [COMPRESSION_ZSTD] = {"zstd", ".zst", false, step_zstd, destroy_zstd, add_zstd_frame},
    [COMPRESSION_BZIP2] = {"bzip2", ".bz2", true, step_bzip2, destroy_bzip2, add_bzip2_stream},
    [COMPRESSION_XZ] = {"xz", ".xz", true, step_xz, destroy_xz, add_xz_stream},
};

const struct codec *codec_of(enum compression compression)
{
    return &codecs[compression];
}

enum compression compression_of(struct slice start)
{
    /* pzstd starts its files with one of the sixteen kinds of skippable frame. */
    bool skippable = start.size > 0 && (start.data[0] & 0xF0) == 0x50 &&
                     slice_starts_with(slice_after(start, 1), "\x2A\x4D\x18");

    if (slice_starts_with(start, "\x1F\x8B"))
        return COMPRESSION_GZIP;
    if (skippable || slice_starts_with(start, "\x28\xB5\x2F\xFD"))
        return COMPRESSION_ZSTD;
    if (slice_starts_with(start, "\xFD\x37zXZ"))
        return COMPRESSION_XZ;
    /* After the level comes the mark of a block, or of the end. */
    if (start.size > 4 && slice_starts_with(start, "BZh") &&
        (slice_starts_with(slice_after(start, 4), "1AY&") ||
         slice_starts_with(slice_after(start, 4), "\x17rE8")))
        return COMPRESSION_BZIP2;
    return COMPRESSION_NONE;
}

struct slice compression_strip_suffix(struct slice name)
{
    for (size_t i = COMPRESSION_NONE + 1; i < COUNT_OF(codecs); i++)
        if (slice_ends_with_any_case(name, codecs[i].suffix))
            return (struct slice){name.data, name.size - strlen(codecs[i].suffix)};
    return name;
}

int compress_member(enum compression compression, struct slice bytes, struct buffer *out)
{
    if (compression != COMPRESSION_NONE)
        return codecs[compression].add_member(bytes, out);
    buffer_add_slice(out, bytes);
    return buffer_status(out);
}
