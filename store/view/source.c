/* batches/N/source: the bytes that were delivered. */
#include "storage/blob/source.h"

#include "view/view.h"

static int prepare_source(struct view *view)
{
    const struct cargo *cargo = &view->batch.facts.cargo;

    view->body_size = cargo->source ? cargo->to - cargo->from : 0;
    return 0;
}

static int read_source(struct view *view, char *into, size_t size, uint64_t offset)
{
    const struct cargo *cargo = &view->batch.facts.cargo;
    struct source_reader reader;

    source_reader_init(&reader, &view->table->store->depot);
    int err = source_read(&reader, cargo->source, into, size, cargo->from + offset);
    source_reader_release(&reader);
    return err;
}

const struct view_type source_view = {VIEW_FIXED, prepare_source, .read = read_source};
