#include "view/chain.h"

#include <errno.h>

#include "base/memory.h"
#include "view/view.h"

enum {
    MARKS_MAX = 4096
};

/* Puts the lines that start at `starts`, the last of which runs to the end, in reverse order. */
static int reverse_lines(struct buffer *out, const struct number_list *starts)
{
    if (starts->count < 2 || out->failed)
        return 0;

    size_t first = starts->items[0];
    char *copy = memory_copy(out->data + first, out->size - first);
    if (!copy)
        return ENOMEM;

    size_t end = out->size;
    out->size = first;
    for (size_t i = starts->count; i--; end = starts->items[i])
        buffer_add(out, copy + (starts->items[i] - first), end - starts->items[i]);
    memory_free(copy);
    return 0;
}

/* When the marks are too many, every second one is dropped, which doubles the stride. */
static int add_mark(struct chain_index *index, uint64_t batch)
{
    struct number_list *marks = &index->marks;

    if (marks->count == MARKS_MAX) {
        marks->count /= 2;
        for (size_t i = 0; i < marks->count; i++)
            marks->items[i] = marks->items[2 * i];
        index->stride *= 2;
    }
    return number_list_add(marks, batch);
}

/* Adds all the lines of a short chain. For a long one it adds none, and sets the index's key. */
static int walk(struct view *view, const struct chain *chain, struct buffer *out)
{
    const uint64_t first_batch = version_state(view->version)->first_batch;
    const size_t short_size = view->table->store->budget.buffer_size;
    const size_t start = out->size;
    struct chain_index *index = &view->chain;
    uint64_t batch = chain->newest;
    int err = 0;

    index->key.size = index->marks.count = index->segment.count = index->starts.count = 0;
    index->size = 0;
    index->stride = 1;
    for (uint64_t steps = 0; batch >= first_batch && !err; steps++) {
        size_t line = out->size;

        if (steps % index->stride == 0)
            err = add_mark(index, batch);
        if (!err)
            err = chain->step(view, chain->key, &batch, out);
        index->size += out->size - line;
        if (index->size > short_size)
            out->size = start;
        else if (!err && out->size > line)
            err = number_list_add(&index->starts, line);
    }
    if (!err)
        err = buffer_status(out);
    if (err || index->size <= short_size)
        return err ? err : reverse_lines(out, &index->starts);

    number_list_release(&index->starts);
    buffer_set(&index->key, chain->key);
    return buffer_status(&index->key);
}

/* The oldest batch later than `batch`. The list is newest first, and must have such a batch. */
static uint64_t oldest_after(const struct number_list *batches, uint64_t batch)
{
    size_t low = 0;

    for (size_t high = batches->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (batches->items[middle] > batch)
            low = middle + 1;
        else
            high = middle;
    }
    assert(low > 0);
    return batches->items[low - 1];
}

static int load_segment(struct view *view, const struct chain *chain, uint64_t mark)
{
    const uint64_t first_batch = version_state(view->version)->first_batch;
    struct number_list *segment = &view->chain.segment;
    int err = 0;

    if (segment->count && segment->items[0] == mark)
        return 0;
    segment->count = 0;
    for (uint64_t batch = mark; batch >= first_batch && !err;) {
        err = number_list_add(segment, batch);
        if (err || segment->count == view->chain.stride)
            break;
        err = chain->step(view, chain->key, &batch, NULL);
    }
    if (err)
        segment->count = 0;
    return err;
}

int chain_render(struct view *view, const struct chain *chain, uint64_t *resume, struct buffer *out)
{
    struct chain_index *index = &view->chain;

    if (!index->key.size || !slice_equal(buffer_slice(&index->key), chain->key)) {
        int err = walk(view, chain, out);

        if (err || !index->key.size)
            return err;
    }
    for (size_t start = out->size; *resume < chain->newest;) {
        if (seek_index_piece_is_full(out, start))
            return 0;

        int err = load_segment(view, chain, oldest_after(&index->marks, *resume));
        if (err)
            return err;

        uint64_t batch = *resume = oldest_after(&index->segment, *resume);
        err = chain->step(view, chain->key, &batch, out);
        if (err)
            return err;
    }
    *resume = 0;
    return 0;
}
