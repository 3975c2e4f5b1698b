/* batches/N/source: the bytes that were delivered. */
#include "storage/blob/source.h"

#include "view/view.h"

static int prepare_source(struct view *view)
{
    const struct input_range *range = &view->batch.meta.range;

    view->body_size = range->source ? range->to - range->from : 0;
    return 0;
}

static int read_source(struct view *view, char *into, size_t size, uint64_t offset)
{
    const struct input_range *range = &view->batch.meta.range;
    struct source_reader reader;

    source_reader_init(&reader, view->table->db, &view->table->store->blobs);
    int err = source_read(&reader, range->source, into, size, range->from + offset);
    source_reader_release(&reader);
    return err;
}

const struct view_type source_view = {VIEW_FIXED, prepare_source, .read = read_source};
