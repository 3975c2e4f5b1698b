#include "format/peek.h"

static int read_input(struct csv_source *source, void *into, size_t room, size_t *got)
{
    *got = 0;
    if (source->ended)
        return 0;

    int error = source->input.read(source->input.context, into, room, got);
    source->failed = error != 0;
    source->ended = !error && *got == 0;
    return error;
}

int csv_source_peek(struct csv_source *source, struct text *start)
{
    while (source->start_size < sizeof source->start && !source->ended) {
        size_t got;
        int error = read_input(source, source->start + source->start_size,
                               sizeof source->start - source->start_size, &got);

        if (error)
            return error;
        source->start_size += got;
    }
    *start = (struct text){source->start, source->start_size};
    return 0;
}

static int read_text(void *context, void *into, size_t room, size_t *got)
{
    struct text *bytes = context;

    *got = bytes->size < room ? bytes->size : room;
    if (*got)
        memcpy(into, bytes->data, *got);
    *bytes = text_after(*bytes, *got);
    return 0;
}

int csv_source_read(struct csv_source *source, void *into, size_t room, size_t *got)
{
    struct text rest = {source->start + source->start_taken,
                        source->start_size - source->start_taken};

    if (rest.size == 0)
        return read_input(source, into, room, got);
    read_text(&rest, into, room, got);
    source->start_taken += *got;
    return 0;
}

struct csv_input csv_input_of(struct text *bytes)
{
    return (struct csv_input){read_text, bytes};
}
