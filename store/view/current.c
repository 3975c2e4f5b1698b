/* current.csv: the table as it is, and as it was after a batch. */
#include <errno.h>

#include "view/view.h"

static int prepare_current(struct view *view)
{
    const struct table_state *state =
        view_is_of_batch(view) ? &view->batch.meta.state : version_state(view->version);
    int err = view_load_columns(view);

    if (err)
        return err;
    column_set_add_header(view->columns, &view->head);
    view->body_size = csv_stats_size(state->rows, view->columns->count);
    view->stamp = view->changed_in_batch = state->view_versions.current;
    return 0;
}

/* Gives a block's rows as current.csv shows them. They are copied only if they need padding. */
static int load_rows(struct view *view, const struct block_ref *ref, struct block *block,
                     struct buffer *padded, struct slice *rows)
{
    size_t width = view->columns->count;
    uint64_t size = csv_stats_size(ref->stats, width);
    struct kv_key kv_key;
    struct entry entry;

    int err = block_load(block, view->table->db, view->table->id, ref);
    *rows = block_rows(block);
    if (!err && size != ref->stats.bytes) {
        padded->size = 0;
        while (block_next(block, &entry))
            if (row_is_live(&entry.row))
                row_add_line(padded, &entry.row, width);
        *rows = buffer_slice(padded);
        err = buffer_status(padded);
    }
    if (!err && rows->size != size)
        err = kv_damaged(kv_key_slice(kv_key_in(&kv_key, KEYSPACE_BLOCK, view->table->id, ref->id)),
                         "is not what the index says");
    return err;
}

static int read_current(struct view *view, char *into, size_t size, uint64_t offset)
{
    const struct block_index *blocks = view->version->blocks;
    struct block block = {0};
    struct buffer padded = {0};
    uint64_t start;
    int err = 0;

    for (size_t position = block_index_seek(blocks, view->columns->count, offset, &start);
         size && !err; position++) {
        const struct block_ref *ref = block_index_at(blocks, position);
        struct slice rows = {0};

        if (!ref->stats.rows)
            continue;
        err = load_rows(view, ref, &block, &padded, &rows);
        if (err)
            break;

        size_t part = min(size, start + rows.size - offset);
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

const struct view_type current_view = {VIEW_FIXED, prepare_current, .read = read_current,
                                       .shows_only_rows = true};

int view_render_block(struct view *view, struct position *position, struct buffer *out, bool *more)
{
    const struct block_index *blocks = view->version->blocks;
    struct block block = {0};
    struct entry entry;

    *more = position->item < block_index_count(blocks);
    if (!*more)
        return 0;

    const size_t start = out->size;
    int err = block_load(&block, view->table->db, view->table->id,
                         block_index_at(blocks, position->item));
    for (uint64_t index = 0; !err && !seek_index_piece_is_full(out, start); index++) {
        if (!block_next(&block, &entry)) {
            position->item++;
            position->offset = 0;
            break;
        }
        if (index < position->offset)
            continue;
        err = view->type->add_entry(view, &entry, &position->batch, out);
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
    int err = history_seek_row_as_of(&view->history, entry, view->batch.meta.number);

    *resume = 0;
    if (!err && row_is_live(&entry->row))
        row_add_line(out, &entry->row, view->columns->count);
    return err;
}

const struct view_type earlier_view = {VIEW_FIXED, prepare_current, .render = view_render_block,
                                       .add_entry = add_earlier_row};
