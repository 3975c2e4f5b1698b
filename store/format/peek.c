#include "format/peek.h"

static int read_input(struct peekable_input *source, void *into, size_t room, size_t *got)
{
    *got = 0;
    if (source->ended)
        return 0;

    int error = source->input.read(source->input.context, into, room, got);
    source->failed = error != 0;
    source->ended = !error && *got == 0;
    return error;
}

int peekable_peek(struct peekable_input *source, struct slice *start)
{
    while (source->start_size < sizeof source->start && !source->ended) {
        size_t got;
        int error = read_input(source, source->start + source->start_size,
                               sizeof source->start - source->start_size, &got);

        if (error)
            return error;
        source->start_size += got;
    }
    *start = (struct slice){source->start, source->start_size};
    return 0;
}

static int read_slice(void *context, void *into, size_t room, size_t *got)
{
    struct slice *bytes = context;

    *got = bytes->size < room ? bytes->size : room;
    if (*got)
        memcpy(into, bytes->data, *got);
    *bytes = slice_after(*bytes, *got);
    return 0;
}

int peekable_read(struct peekable_input *source, void *into, size_t room, size_t *got)
{
    struct slice rest = {source->start + source->start_taken,
                         source->start_size - source->start_taken};

    if (rest.size == 0)
        return read_input(source, into, room, got);
    read_slice(&rest, into, room, got);
    source->start_taken += *got;
    return 0;
}

struct byte_input byte_input_of(struct slice *bytes)
{
    return (struct byte_input){read_slice, bytes};
}
