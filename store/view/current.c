/* current.csv: the table as it is, and as it was after a batch. */
#include <errno.h>

#include "view/view.h"

static int prepare_current(struct view *view)
{
    const struct table_state *state =
        view_is_of_batch(view) ? &view->batch.facts.state : version_state(view->version);
    int err = view_load_layout(view);

    if (err)
        return err;
    layout_add_header(view->layout, &view->head);
    view->body_size = tally_size(state->rows, view->layout->count);
    view->stamp = view->touched = state->touches.current;
    return 0;
}

/* A block's rows as current.csv has them. Most need no padding, and are there as they are. */
static int load_rows(struct view *view, const struct block_ref *ref, struct block *block,
                     struct buffer *padded, struct text *rows)
{
    size_t columns = view->layout->count;
    uint64_t size = tally_size(ref->tally, columns);
    struct address address;
    struct entry entry;

    int err = block_load(block, view->table->db, view->table->id, ref);
    *rows = block_rows(block);
    if (!err && size != ref->tally.bytes) {
        padded->size = 0;
        while (block_next(block, &entry))
            if (row_is_live(&entry.row))
                row_add_line(padded, &entry.row, columns);
        *rows = buffer_text(padded);
        err = buffer_status(padded);
    }
    if (!err && rows->size != size)
        err = db_damaged(address_text(address_in(&address, SPACE_BLOCK, view->table->id, ref->id)),
                         "is not what the index says");
    return err;
}

static int read_current(struct view *view, char *into, size_t size, uint64_t offset)
{
    const struct tree *tree = view->version->tree;
    struct block block = {0};
    struct buffer padded = {0};
    uint64_t start;
    int err = 0;

    for (size_t position = tree_seek(tree, view->layout->count, offset, &start); size && !err;
         position++) {
        const struct block_ref *ref = tree_at(tree, position);
        struct text rows = {0};

        if (!ref->tally.rows)
            continue;
        err = load_rows(view, ref, &block, &padded, &rows);
        if (err)
            break;

        size_t part = smaller(size, start + rows.size - offset);
        assert(rows.data);
        memcpy(into, rows.data + (offset - start), part);
        into += part;
        offset += part;
        size -= part;
        start += rows.size;
    }
    block_release(&block);
    buffer_release(&padded);
    return err;
}

const struct view_type current_view = {VIEW_FIXED, prepare_current, .read = read_current};

int view_render_block(struct view *view, struct position *position, entry_fn *add,
                      struct buffer *out, bool *more)
{
    const struct tree *tree = view->version->tree;
    struct block block = {0};
    struct entry entry;

    *more = position->item < tree_count(tree);
    if (!*more)
        return 0;

    const size_t start = out->size;
    int err = block_load(&block, view->table->db, view->table->id, tree_at(tree, position->item));
    for (uint64_t index = 0; !err && !pager_piece_is_full(out, start); index++) {
        if (!block_next(&block, &entry)) {
            position->item++;
            position->offset = 0;
            break;
        }
        if (index < position->offset)
            continue;
        err = add(view, &entry, &position->batch, out);
        if (position->batch)
            break;
        position->offset++;
    }
    block_release(&block);
    return err;
}

static int add_earlier_row(struct view *view, struct entry *entry, uint64_t *resume,
                           struct buffer *out)
{
    int err = past_rewind_row(&view->past, entry, view->batch.facts.number);

    *resume = 0;
    if (!err && row_is_live(&entry->row))
        row_add_line(out, &entry->row, view->layout->count);
    return err;
}

static int render_earlier(struct view *view, struct position *position, struct buffer *out,
                          bool *more)
{
    return view_render_block(view, position, add_earlier_row, out, more);
}

const struct view_type earlier_view = {VIEW_FIXED, prepare_current, .render = render_earlier};
