/* changes.csv: the change feed, of the table or of one batch. */
#include "base/hash.h"
#include "view/view.h"

static uint64_t size_after(const struct view *view, const struct table_state *state)
{
    return tally_size(volume_left(&state->added, version_state(view->version)).changes,
                      view->layout->count);
}

static int prepare_changes(struct view *view)
{
    const struct table_state *state = version_state(view->version);
    int err = view_load_layout(view);

    if (err)
        return err;
    buffer_add_string(&view->head, "_change_type,_commit_version,_commit_timestamp");
    buffer_add_char(&view->head, view->layout->count ? ',' : '\n');
    layout_add_header(view->layout, &view->head);
    if (view_is_of_batch(view)) {
        view->past.layout = view->layout;
        view->past.reshaped = view->batch.facts.state.reshaped;
        view->body_size = tally_size(view->batch.facts.volume.changes, view->layout->count);
        return 0;
    }
    view->body_size = size_after(view, state);
    view->stamp =
        hash_pair(hash_pair(state->touches.header, state->reshaped), state->expired.changes.rows);
    view->touched = state->touches.changes;
    return 0;
}

static void add_change(struct text type, struct text stamp, const struct row *row, size_t columns,
                       struct buffer *out)
{
    if (!row_is_live(row))
        return;
    buffer_add_text(out, type);
    buffer_add_text(out, stamp);
    row_add_padded(out, row, columns);
}

/*
 * Adds the changes of the loaded chunk that follow its first `*done` decisions. A chunk of inserts
 * holds only keys, so its rows can be more than a piece. `*done` is 0 again once all are added.
 */
static int add_chunk(struct view *view, const struct batch_facts *facts, uint64_t *done,
                     struct buffer *out)
{
    const size_t start = out->size;
    const uint64_t skipped = *done;
    struct buffer stamp = {0};

    buffer_add_char(&stamp, ',');
    buffer_add_number(&stamp, facts->number);
    buffer_printf(&stamp, ",%s,", clock_format(facts->time).string);

    int err = buffer_status(&stamp);
    for (*done = 0; !err && !pager_piece_is_full(out, start);) {
        const struct decision *decision = plan_reader_next(&view->plan);
        struct row before;
        struct row after;

        *done = decision ? *done + 1 : 0;
        if (!decision)
            break;
        if (*done <= skipped || !decision->changes_row)
            continue;
        err = past_change(&view->past, facts->number, decision, &before, &after);
        if (err)
            break;
        add_change(change_type_before(&after), buffer_text(&stamp), &before, view->layout->count,
                   out);
        add_change(change_type_after(&before), buffer_text(&stamp), &after, view->layout->count,
                   out);
    }
    buffer_release(&stamp);
    return err;
}

static int render_changes(struct view *view, struct position *position, struct buffer *out,
                          bool *more)
{
    struct batch batch = {0};
    bool found = false;

    int err = view_batch_at(view, position, &batch, more);
    struct position next = *position;
    next.item = 0;
    if (!err && *more && batch.facts.volume.changes.rows)
        err = view_next_chunk(view, position->batch, &next, &found);
    if (!err && found)
        err = add_chunk(view, &batch.facts, &position->item, out);
    else if (!err && *more)
        *position = (struct position){.batch = position->batch + 1};
    if (!err && found && !position->item)
        *position = next;
    batch_release(&batch);
    return err;
}

static int locate_changes(struct view *view, uint64_t offset, struct position *position,
                          uint64_t *start)
{
    const struct table_state *state = version_state(view->version);

    return view_locate_batch(view, larger(state->first_batch, state->reshaped), size_after, offset,
                             position, start);
}

const struct view_type changes_view = {VIEW_GROWING, prepare_changes, .render = render_changes,
                                       .locate = locate_changes};
