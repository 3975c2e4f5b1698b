/* batches/N/source: the bytes that were delivered. */
#include "storage/blob/source.h"

#include "view/view.h"

/* After an erasure, they are the other records. */
static struct content content_of(const struct view *view)
{
    const struct input_range *range = &view->batch.meta.range;

    return range->edits
               ? input_range_content(range)
               : (struct content){.source = range->source, .from = range->from, .to = range->to};
}

static int prepare_source(struct view *view)
{
    const struct content content = content_of(view);

    view->body_size = content.source ? content.to - content.from : 0;
    return 0;
}

static int read_source(struct view *view, char *into, size_t size, uint64_t offset)
{
    const struct content content = content_of(view);
    struct source_reader reader;

    source_reader_init(&reader, view->table->db, &view->table->store->blobs);
    int err = source_read(&reader, content.source, into, size, content.from + offset);
    source_reader_release(&reader);
    return err;
}

const struct view_type source_view = {VIEW_FIXED, prepare_source, .read = read_source};
