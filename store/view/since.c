/* since/N/changes.csv: the net changes after batch N, by key. */
#include "base/error.h"
#include "view/view.h"

bool view_reaches_back_to(const struct version *version, uint64_t batch)
{
    const struct table_state *state = version_state(version);

    return batch == 0 || (batch <= version_number(version) && batch + 1 >= state->first_batch &&
                          batch >= state->erased);
}

/* A row that was stored before a column came lacks its field. */
static bool are_same_rows(const struct row *a, const struct row *b)
{
    struct slice first = a->text;
    struct slice second = b->text;

    while (first.size && first.data[first.size - 1] == ',')
        first.size--;
    while (second.size && second.data[second.size - 1] == ',')
        second.size--;
    return row_is_live(a) == row_is_live(b) && slice_equal(first, second);
}

static int add_net_change(struct view *view, struct entry *entry, uint64_t *resume,
                          struct buffer *out)
{
    struct entry then = *entry;
    int err = 0;

    *resume = 0;
    if (entry->row.changed_in <= view->since && !view->shows_all_rows)
        return 0;
    if (view->since)
        err = history_seek_row_as_of(&view->history, &then, view->since);
    else
        then.row = (struct row){0};
    if (!err)
        err = history_project(&view->history, view->since, &then.row, &view->history.before);
    if (!err && (!are_same_rows(&then.row, &entry->row) ||
                 (view->shows_all_rows && row_is_live(&entry->row))))
        changes_add_lines(buffer_slice(&view->subject), &then.row, &entry->row,
                          view->version->columns->count, out);
    return err;
}

/* Blocks are numbered as they are made, so only the newer ones can have a change. */
static int render_since(struct view *view, struct position *position, struct buffer *out,
                        bool *more)
{
    const struct block_index *blocks = view->version->blocks;

    while (position->item < block_index_count(blocks) &&
           block_index_at(blocks, position->item)->id < view->first_block)
        position->item++;
    return view_render_block(view, position, out, more);
}

/*
 * Whether a name stands for another column than it did. The reader cannot see that in the header,
 * and still has the old column's values, so it is sent every row.
 */
static int find_reused_name(const struct view *view, uint64_t earlier_columns, bool *is_reused)
{
    const struct column_set *now = view->version->columns;
    struct column_set *then = NULL;

    const int err = column_set_load(view->table->db, view->table->id, earlier_columns, &then);
    for (size_t i = 0; !err && i < then->count; i++) {
        const size_t index = name_index_find(&now->names, then->items[i].name);

        *is_reused |= index < now->count && now->items[index].id != then->items[i].id;
    }
    column_set_release(then);
    return err;
}

static int prepare_since(struct view *view)
{
    struct batch_meta then;

    int err = batch_load_meta(&then, view->table->db, view->table->id, view->since);
    if (!err)
        err = find_reused_name(view, then.state.columns, &view->shows_all_rows);
    if (err)
        return err;
    view->first_block = view->shows_all_rows ? 0 : then.state.next_block;
    view->stamp = view->changed_in_batch = version_number(view->version);
    changes_add_stamp(&view->version->batch.meta, &view->subject);
    return buffer_status(&view->subject);
}

static int fill_since(struct view *view)
{
    changes_add_header(view->version->columns, &view->head);
    return view_measure(view, &view->body_size);
}

const struct view_type since_view = {VIEW_FIXED, prepare_since, fill_since, .render = render_since,
                                     .add_entry = add_net_change};
