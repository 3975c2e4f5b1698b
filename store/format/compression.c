#include "format/compression.h"

#include "base/error.h"
#include "base/memory.h"

enum {
    CHUNK_SIZE = 64 << 10,
    GROWTH_BYTES_MAX = 1 << 30,
    GROWTH_RATIO_MAX = 1000,
    /* An archive over the ratio limit reaches the size limit within this much input. */
    STORAGE_SIZE = GROWTH_BYTES_MAX / GROWTH_RATIO_MAX,
    SUSPECT_BYTES = 16 << 20,
    SUSPECT_RATIO = 100,
};

int decompressor_init(struct decompressor *decompressor, struct byte_input input,
                      enum compression_set compressions)
{
    struct slice start;

    *decompressor = (struct decompressor){.source.input = input};
    int error = peekable_peek(&decompressor->source, &start);
    if (error)
        return error;

    const enum compression found = compression_of(start);
    if (found == COMPRESSION_NONE || compressions == COMPRESSIONS_NONE ||
        (compressions == COMPRESSIONS_USUAL && found > COMPRESSION_ZSTD))
        return 0;
    decompressor->compression = found;
    decompressor->storage = memory_new(STORAGE_SIZE);
    return decompressor->storage ? 0 : ENOMEM;
}

void decompressor_release(struct decompressor *decompressor)
{
    if (decompressor->step.state)
        codec_of(decompressor->compression)->destroy(decompressor->step.state);
    memory_free(decompressor->storage);
    *decompressor = (struct decompressor){0};
}

/* Reads more input for the codec. The storage wraps only once it is full and fully consumed. */
static int refill(struct decompressor *decompressor)
{
    size_t used = (size_t)(decompressor->bytes_in % STORAGE_SIZE);
    size_t room = STORAGE_SIZE - used < CHUNK_SIZE ? STORAGE_SIZE - used : CHUNK_SIZE;
    size_t got;
    int error = peekable_read(&decompressor->source, decompressor->storage + used, room, &got);

    if (error)
        return error;
    decompressor->step.input.data = decompressor->storage + used - decompressor->step.input.size;
    decompressor->step.input.size += got;
    decompressor->bytes_in += got;
    return 0;
}

static int read_compressed(struct decompressor *decompressor, void *into, size_t room, size_t *got)
{
    const struct codec *codec = codec_of(decompressor->compression);
    struct codec_step *step = &decompressor->step;

    step->output = into;
    step->room = room;
    for (*got = 0; *got == 0;) {
        int error = step->input.size ? 0 : refill(decompressor);
        const bool drained = step->input.size == 0;

        if (error || (drained && !step->in_member))
            return error;
        if (!step->in_member && codec->allows_padding && step->input.data[0] == 0) {
            step->input = slice_after(step->input, 1);
            continue;
        }
        error = codec->step(step);
        if (error)
            return error;
        *got = step->produced;
        if (drained && *got == 0 && step->in_member)
            return error_set(EBADMSG, "the %s data is truncated; deliver the whole file again",
                             codec->name);
    }

    decompressor->bytes_out += *got;
    return 0;
}

bool growth_is_too_large(uint64_t bytes_in, uint64_t bytes_out)
{
    return bytes_out > GROWTH_BYTES_MAX && bytes_out / GROWTH_RATIO_MAX > bytes_in;
}

int growth_check(uint64_t bytes_in, uint64_t bytes_out)
{
    if (!growth_is_too_large(bytes_in, bytes_out))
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
    int error = decompressor_init(&trial, byte_input_of(&start), COMPRESSIONS_ALL);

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
    return growth_check(start.size, measure(start));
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
    if (!error && decompressor->archive_size)
        error = growth_check(decompressor->archive_size, decompressor->bytes_out);
    return error ? error : growth_check(decompressor->bytes_in, decompressor->bytes_out);
}

struct byte_input decompressor_output(struct decompressor *decompressor)
{
    return (struct byte_input){read_output, decompressor};
}
