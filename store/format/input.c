#include "format/input.h"

#include <errno.h>

#include "base/memory.h"

enum {
    CHUNK_SIZE = 64 << 10
};

int byte_input_fill(struct byte_input input, void *into, size_t room, size_t *got)
{
    size_t more = 1;
    int error = 0;

    for (*got = 0; !error && more && *got < room; *got += error ? 0 : more)
        error = input.read(input.context, (char *)into + *got, room - *got, &more);
    return error;
}

int byte_input_drain(struct byte_input input, int (*take)(void *context, struct slice bytes),
                     void *context)
{
    char *chunk = memory_new(CHUNK_SIZE);
    int error = chunk ? 0 : ENOMEM;

    for (size_t got = 1; !error && got;) {
        error = input.read(input.context, chunk, CHUNK_SIZE, &got);
        if (!error && got && take)
            error = take(context, (struct slice){chunk, got});
    }
    memory_free(chunk);
    return error;
}

static int add_to_scratch(void *scratch, struct slice bytes)
{
    return scratch_add(scratch, bytes);
}

static int read_scratch(void *context, void *into, size_t room, size_t *got)
{
    struct scratch_input *spool = context;

    *got = min(room, scratch_size(&spool->bytes) - spool->offset);
    spool->offset += *got;
    return scratch_read(&spool->bytes, into, *got, spool->offset - *got);
}

static int seek_scratch(void *context, uint64_t offset)
{
    struct scratch_input *spool = context;

    spool->offset = min(offset, scratch_size(&spool->bytes));
    return 0;
}

struct byte_input scratch_input_start(struct scratch_input *spool)
{
    spool->offset = 0;
    return (struct byte_input){read_scratch, spool, seek_scratch, scratch_size(&spool->bytes)};
}

int byte_input_spool(struct byte_input *input, struct scratch_input *spool)
{
    int error = byte_input_drain(*input, add_to_scratch, &spool->bytes);

    *input = scratch_input_start(spool);
    return error;
}
