/* changes.csv: the change feed, of the table or of one batch. */
#include "base/hash.h"
#include "view/view.h"

static uint64_t size_after(const struct view *view, const struct table_state *state)
{
    return csv_stats_size(view_sizes_left(&state->added, version_state(view->version)).changes,
                          view->columns->count);
}

void changes_add_header(const struct column_set *columns, struct buffer *out)
{
    buffer_add_string(out, "_change_type,_commit_version,_commit_timestamp");
    buffer_add_char(out, columns->count ? ',' : '\n');
    column_set_add_header(columns, out);
}

static int prepare_changes(struct view *view)
{
    const struct table_state *state = version_state(view->version);
    int err = view_load_columns(view);

    if (err)
        return err;
    changes_add_header(view->columns, &view->head);
    if (view_is_of_batch(view)) {
        view->history.columns = view->columns;
        view->history.reshaped = view->batch.meta.state.reshaped;
        view->body_size = csv_stats_size(view->batch.meta.sizes.changes, view->columns->count);
        return 0;
    }
    view->body_size = size_after(view, state);
    view->stamp = hash_pair(hash_pair(state->view_versions.header, state->reshaped),
                            state->expired.changes.rows);
    view->changed_in_batch = state->view_versions.changes;
    return 0;
}

static void add_change(struct slice type, struct slice stamp, const struct row *row, size_t width,
                       struct buffer *out)
{
    if (!row_is_live(row))
        return;
    buffer_add_slice(out, type);
    buffer_add_slice(out, stamp);
    row_add_padded(out, row, width);
}

void changes_add_stamp(const struct batch_meta *meta, struct buffer *out)
{
    buffer_add_char(out, ',');
    buffer_add_number(out, meta->number);
    buffer_printf(out, ",%s,", clock_format(meta->time).string);
}

void changes_add_lines(struct slice stamp, const struct row *before, const struct row *after,
                       size_t width, struct buffer *out)
{
    add_change(change_type_before(after), stamp, before, width, out);
    add_change(change_type_after(before), stamp, after, width, out);
}

/*
 * Adds the changes of the loaded plan chunk, skipping its first `*done`. A chunk of
 * inserts holds only keys, so its rendered rows can fill more than one piece. Sets `*done` to where
 * to resume, or to 0 once the chunk is complete.
 */
static int add_chunk(struct view *view, const struct batch_meta *meta, uint64_t *done,
                     struct buffer *out)
{
    const size_t start = out->size;
    const uint64_t skipped = *done;
    struct buffer stamp = {0};

    changes_add_stamp(meta, &stamp);

    int err = buffer_status(&stamp);
    for (*done = 0; !err && !seek_index_piece_is_full(out, start);) {
        const struct decision *decision = plan_reader_next(&view->plan);
        struct row before;
        struct row after;

        *done = decision ? *done + decision->changes_row : 0;
        if (!decision)
            break;
        if (*done <= skipped || !decision->changes_row)
            continue;
        err = history_change(&view->history, meta->number, decision, &before, &after);
        if (!err)
            changes_add_lines(buffer_slice(&stamp), &before, &after, view->columns->count, out);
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
    view->plan.wants_changes = true;
    if (!err && *more && batch.meta.sizes.changes.rows)
        err = view_next_chunk(view, position->batch, &next, &found);
    if (!err && found)
        err = add_chunk(view, &batch.meta, &position->item, out);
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

    return view_locate_batch(view, max(state->first_batch, state->reshaped), size_after, offset,
                             position, start);
}

const struct view_type changes_view = {VIEW_GROWING, prepare_changes, .render = render_changes,
                                       .locate = locate_changes};
