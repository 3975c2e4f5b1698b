/* history.csv: every version of every row, by key and then batch. */
#include "view/chain.h"
#include "view/view.h"

void history_add_header(const struct column_set *columns, struct buffer *out)
{
    buffer_add_string(out, "_valid_from,_valid_to,_from_batch,_to_batch");
    buffer_add_char(out, columns->count ? ',' : '\n');
    column_set_add_header(columns, out);
}

static int add_time(struct history_cursor *history, uint64_t batch, struct buffer *out)
{
    const struct batch_summary *note;
    int err = batch ? history_batch_summary(history, batch, &note) : 0;

    if (batch && !err)
        buffer_add(out, note->time.string, CLOCK_TIME_SIZE);
    buffer_add_char(out, ',');
    return err;
}

/* `until` is the batch that ended the version, or 0. */
static int add_version(struct history_cursor *history, const struct row *row, uint64_t until,
                       struct buffer *out)
{
    int err = add_time(history, row->changed_in, out);

    if (!err)
        err = add_time(history, until, out);
    buffer_add_number(out, row->changed_in);
    buffer_add_char(out, ',');
    if (until)
        buffer_add_number(out, until);
    buffer_add_char(out, ',');
    row_add_padded(out, row, history->columns->count);
    return err;
}

/* A chain_step_fn, for the version that a batch ended. */
static int add_ended_version(struct view *view, struct slice key, uint64_t *batch,
                             struct buffer *out)
{
    struct history_cursor *history = &view->history;
    const struct decision *decision;
    const uint64_t until = *batch;

    int err = history_decision(history, until, key, &decision);
    if (err)
        return err;

    struct row row = decision->before;
    *batch = min(row.changed_in, until - 1);
    if (!out || !row_is_live(&row))
        return 0;
    err = history_project(history, until - 1, &row, &history->before);
    return err ? err : add_version(history, &row, until, out);
}

int history_add_live(struct view *view, const struct entry *entry, struct buffer *out)
{
    return row_is_live(&entry->row) ? add_version(&view->history, &entry->row, 0, out) : 0;
}

int history_add_key(struct view *view, struct entry *entry, uint64_t *resume, struct buffer *out)
{
    struct chain chain = {entry->key, entry->row.changed_in, add_ended_version};
    int err = chain_render(view, &chain, resume, out);

    return err || *resume ? err : history_add_live(view, entry, out);
}

static int prepare_history(struct view *view)
{
    const struct table_state *state = version_state(view->version);
    struct csv_stats lines = view_sizes_left(&state->added, state).closed;
    struct csv_stats live = state->rows;

    live.bytes += live.rows * (CLOCK_TIME_SIZE + strlen(",,,,")) + state->changed_in_digits;
    live.blanks = 0;
    csv_stats_add(&lines, live);
    history_add_header(view->version->columns, &view->head);
    view->body_size = csv_stats_size(lines, view->version->columns->count);
    view->stamp = view->changed_in_batch = state->view_versions.history;
    return 0;
}

const struct view_type history_view = {VIEW_FIXED, prepare_history, .render = view_render_block,
                                       .add_entry = history_add_key};
