#include "view/seek_index.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    CHECKPOINT_GAP = 1 << 20,
    WINDOW_KEPT = 3 << 20,
};

struct checkpoint {
    uint64_t offset;
    struct position position;
};

static uint64_t window_end(const struct seek_index *seek_index)
{
    return seek_index->start + seek_index->window.size;
}

/* How many checkpoints are at or before `offset`. */
static size_t count_before(const struct seek_index *seek_index, uint64_t offset)
{
    size_t low = 0;

    for (size_t high = seek_index->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (seek_index->checkpoints[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int note_checkpoint(struct seek_index *seek_index)
{
    uint64_t offset = window_end(seek_index);
    size_t at = count_before(seek_index, offset);

    if (offset - (at ? seek_index->checkpoints[at - 1].offset : 0) < CHECKPOINT_GAP)
        return 0;
    if (memory_grow(&seek_index->checkpoints, &seek_index->capacity, seek_index->count + 1,
                    sizeof *seek_index->checkpoints))
        return ENOMEM;
    memmove(seek_index->checkpoints + at + 1, seek_index->checkpoints + at,
            (seek_index->count - at) * sizeof *seek_index->checkpoints);
    seek_index->checkpoints[at] = (struct checkpoint){offset, seek_index->position};
    seek_index->count++;
    return 0;
}

/* Moves to the nearest known position at or before `offset`, unless the window is nearer. */
static int seek(struct seek_index *seek_index, const struct view_body *body, uint64_t offset)
{
    struct checkpoint best = {0};
    size_t before = count_before(seek_index, offset);

    int err = body->locate ? body->locate(body->view, offset, &best.position, &best.offset) : 0;
    if (before && seek_index->checkpoints[before - 1].offset > best.offset)
        best = seek_index->checkpoints[before - 1];
    if (!err && (offset < seek_index->start || best.offset > window_end(seek_index))) {
        seek_index->window.size = 0;
        seek_index->start = best.offset;
        seek_index->position = best.position;
    }
    return err;
}

static int render_piece(struct seek_index *seek_index, const struct view_body *body)
{
    bool more = true;

    if (seek_index->window.size > (size_t)2 * WINDOW_KEPT) {
        seek_index->start += seek_index->window.size - WINDOW_KEPT;
        buffer_drop(&seek_index->window, seek_index->window.size - WINDOW_KEPT);
    }

    int err = body->render(body->view, &seek_index->position, &seek_index->window, &more);
    if (!err)
        err = buffer_status(&seek_index->window);
    if (!err && (!more || window_end(seek_index) > body->size))
        err = error_set(EUCLEAN, "the store is damaged: a view does not come to its recorded size");
    return err ? err : note_checkpoint(seek_index);
}

int seek_index_read(struct seek_index *seek_index, const struct view_body *body, char *into,
                    size_t size, uint64_t offset)
{
    int err = offset < seek_index->start || offset > window_end(seek_index) + CHECKPOINT_GAP
                  ? seek(seek_index, body, offset)
                  : 0;

    while (!err && size) {
        if (offset >= window_end(seek_index)) {
            err = render_piece(seek_index, body);
            continue;
        }

        size_t part = min(size, window_end(seek_index) - offset);
        memcpy(into, seek_index->window.data + (offset - seek_index->start), part);
        into += part;
        offset += part;
        size -= part;
    }
    if (err)
        seek_index_release(seek_index);
    return err;
}

size_t seek_index_footprint(const struct seek_index *seek_index)
{
    return seek_index->window.capacity + seek_index->capacity * sizeof *seek_index->checkpoints;
}

void seek_index_trim(struct seek_index *seek_index)
{
    seek_index->start = window_end(seek_index);
    buffer_release(&seek_index->window);
}

void seek_index_release(struct seek_index *seek_index)
{
    buffer_release(&seek_index->window);
    memory_free(seek_index->checkpoints);
    *seek_index = (struct seek_index){0};
}
