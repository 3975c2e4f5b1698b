#include "base/compress.h"

#include <errno.h>
#include <lz4.h>
#include <pthread.h>
#include <zstd.h>

#include "base/error.h"

enum {
    NEARBY_HASH_BITS = 6,      /* compresses a plan's keys a third faster, but 3% larger */
    LZ4_FAST_ACCELERATION = 4, /* compresses rows a sixth faster than 1 does, but 7% larger */
};

static const int levels[] = {
    [COMPRESS_NEARBY] = 1, [COMPRESS_HASTY] = -4, [COMPRESS_QUICK] = 1, [COMPRESS_THOROUGH] = 3};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t compressor_key;
static pthread_key_t decompressor_key;

static void free_compressor(void *context)
{
    ZSTD_freeCCtx(context);
}

static void free_decompressor(void *context)
{
    ZSTD_freeDCtx(context);
}

static void make_keys(void)
{
    pthread_key_create(&compressor_key, free_compressor);
    pthread_key_create(&decompressor_key, free_decompressor);
}

int compress_zstd(struct slice plain, enum compress_effort effort, struct buffer *out)
{
    pthread_once(&once, make_keys);
    ZSTD_CCtx *context = pthread_getspecific(compressor_key);
    if (!context) {
        context = ZSTD_createCCtx();
        pthread_setspecific(compressor_key, context);
    }

    size_t room = ZSTD_compressBound(plain.size);
    out->size = 0;
    if (!context || !buffer_reserve(out, room))
        return error_plain(ENOMEM);

    ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, levels[effort]);
    if (effort == COMPRESS_NEARBY)
        ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, NEARBY_HASH_BITS);
    /* In rows, short matches are mostly chance, and cost more time and space than they save. */
    ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, 7);

    size_t size = ZSTD_compress2(context, out->data, room, plain.data, plain.size);
    if (ZSTD_isError(size))
        return error_set(ENOMEM, "cannot compress: %s", ZSTD_getErrorName(size));
    out->size = size;
    return 0;
}

static int refuse_record(void)
{
    return error_set(EUCLEAN, "the store is damaged: a compressed record cannot be read");
}

int decompress_zstd_at(struct slice frame, char *into, size_t size)
{
    pthread_once(&once, make_keys);
    ZSTD_DCtx *context = pthread_getspecific(decompressor_key);
    if (!context) {
        context = ZSTD_createDCtx();
        pthread_setspecific(decompressor_key, context);
    }
    if (!context)
        return error_plain(ENOMEM);
    return ZSTD_decompressDCtx(context, into, size, frame.data, frame.size) == size
               ? 0
               : refuse_record();
}

int decompress_zstd_append(struct slice frame, struct buffer *out)
{
    const unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);

    if (size > UINT32_MAX)
        return error_set(EUCLEAN, "the store is damaged: a compressed record has no size");

    char *end = buffer_reserve(out, size);
    const int err = end ? decompress_zstd_at(frame, end, size) : error_plain(ENOMEM);
    out->size += err ? 0 : size;
    return err;
}

int decompress_zstd(struct slice frame, struct buffer *out)
{
    out->size = 0;
    return decompress_zstd_append(frame, out);
}

bool compress_lz4(struct slice plain, struct buffer *out)
{
    int room = plain.size <= LZ4_MAX_INPUT_SIZE ? LZ4_compressBound((int)plain.size) : 0;
    char *end = room ? buffer_reserve(out, (size_t)room) : NULL;
    int size =
        end ? LZ4_compress_fast(plain.data, end, (int)plain.size, room, LZ4_FAST_ACCELERATION) : 0;

    out->size += (size_t)size;
    return size > 0;
}

int decompress_lz4_at(struct slice block, char *into, size_t size)
{
    return max(size, block.size) <= LZ4_MAX_INPUT_SIZE &&
                   LZ4_decompress_safe(block.data, into, (int)block.size, (int)size) == (int)size
               ? 0
               : refuse_record();
}

int decompress_lz4(struct slice block, uint64_t size, struct buffer *out)
{
    if (size > LZ4_MAX_INPUT_SIZE)
        return refuse_record();
    out->size = 0;
    if (!buffer_reserve(out, size))
        return error_plain(ENOMEM);

    const int err = decompress_lz4_at(block, out->data, size);
    out->size = err ? 0 : size;
    return err;
}
