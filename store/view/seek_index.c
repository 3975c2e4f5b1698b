#include "view/seek_index.h"

#include <errno.h>

#include "base/memory.h"
#include "view/view.h"

enum {
    CHECKPOINT_GAP = 1 << 20,
    WINDOW_KEPT = 3 << 20,
};

struct checkpoint {
    uint64_t offset;
    struct position position;
};

static uint64_t window_end(const struct pager *pager)
{
    return pager->start + pager->window.size;
}

/* How many checkpoints are at or before `offset`. */
static size_t count_before(const struct pager *pager, uint64_t offset)
{
    size_t low = 0;

    for (size_t high = pager->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (pager->checkpoints[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int note_checkpoint(struct pager *pager)
{
    uint64_t offset = window_end(pager);
    size_t at = count_before(pager, offset);

    if (offset - (at ? pager->checkpoints[at - 1].offset : 0) < CHECKPOINT_GAP)
        return 0;
    if (memory_grow(&pager->checkpoints, &pager->capacity, pager->count + 1,
                    sizeof *pager->checkpoints))
        return ENOMEM;
    memmove(pager->checkpoints + at + 1, pager->checkpoints + at,
            (pager->count - at) * sizeof *pager->checkpoints);
    pager->checkpoints[at] = (struct checkpoint){offset, pager->position};
    pager->count++;
    return 0;
}

/* Moves to the nearest known position before `offset`, which may be where it is. */
static int seek(struct pager *pager, struct view *view, uint64_t offset)
{
    struct checkpoint best = {0};
    size_t before = count_before(pager, offset);

    int err =
        view->type->locate ? view->type->locate(view, offset, &best.position, &best.offset) : 0;
    if (before && pager->checkpoints[before - 1].offset > best.offset)
        best = pager->checkpoints[before - 1];
    if (!err && (offset < pager->start || best.offset > window_end(pager))) {
        pager->window.size = 0;
        pager->start = best.offset;
        pager->position = best.position;
    }
    return err;
}

static int render_piece(struct pager *pager, struct view *view)
{
    bool more = true;

    if (pager->window.size > (size_t)2 * WINDOW_KEPT) {
        pager->start += pager->window.size - WINDOW_KEPT;
        buffer_drop(&pager->window, pager->window.size - WINDOW_KEPT);
    }

    int err = view->type->render(view, &pager->position, &pager->window, &more);
    if (!err)
        err = buffer_status(&pager->window);
    if (!err && (!more || window_end(pager) > view->body_size))
        err = error_set(EUCLEAN, "the store is damaged: a view does not come to its recorded size");
    return err ? err : note_checkpoint(pager);
}

int pager_read(struct pager *pager, struct view *view, char *into, size_t size, uint64_t offset)
{
    int err = offset < pager->start || offset > window_end(pager) + CHECKPOINT_GAP
                  ? seek(pager, view, offset)
                  : 0;

    while (!err && size) {
        if (offset >= window_end(pager)) {
            err = render_piece(pager, view);
            continue;
        }

        size_t part = smaller(size, window_end(pager) - offset);
        memcpy(into, pager->window.data + (offset - pager->start), part);
        into += part;
        offset += part;
        size -= part;
    }
    if (err)
        pager_release(pager);
    return err;
}

size_t pager_footprint(const struct pager *pager)
{
    return pager->window.capacity + pager->capacity * sizeof *pager->checkpoints;
}

void pager_rest(struct pager *pager)
{
    pager->start = window_end(pager);
    buffer_release(&pager->window);
}

void pager_release(struct pager *pager)
{
    buffer_release(&pager->window);
    memory_free(pager->checkpoints);
    *pager = (struct pager){0};
}
