/* history.csv: every version of every row, by key and then batch. */
#include "view/view.h"

void history_add_header(const struct layout *layout, struct buffer *out)
{
    buffer_add_string(out, "_valid_from,_valid_to,_from_batch,_to_batch");
    buffer_add_char(out, layout->count ? ',' : '\n');
    layout_add_header(layout, out);
}

static int add_time(struct past *past, uint64_t batch, struct buffer *out)
{
    const struct batch_note *note;
    int err = batch ? past_note(past, batch, &note) : 0;

    if (batch && !err)
        buffer_add(out, note->time.string, CLOCK_TIME_SIZE);
    buffer_add_char(out, ',');
    return err;
}

/* `until` is the batch that ended the version, or 0. */
static int add_version(struct past *past, const struct row *row, uint64_t until, struct buffer *out)
{
    int err = add_time(past, row->since, out);

    if (!err)
        err = add_time(past, until, out);
    buffer_add_number(out, row->since);
    buffer_add_char(out, ',');
    if (until)
        buffer_add_number(out, until);
    buffer_add_char(out, ',');
    row_add_padded(out, row, past->layout->count);
    return err;
}

/* A chain_step_fn, for the version that a batch ended. */
static int add_ended_version(struct view *view, struct text key, uint64_t *batch,
                             struct buffer *out)
{
    struct past *past = &view->past;
    const struct decision *decision;
    const uint64_t until = *batch;

    int err = past_decision(past, until, key, &decision);
    if (err)
        return err;

    struct row row = decision->before;
    *batch = smaller(row.since, until - 1);
    if (!out || !row_is_live(&row))
        return 0;
    err = past_project(past, until - 1, &row, &past->before);
    return err ? err : add_version(past, &row, until, out);
}

int history_add_live(struct view *view, const struct entry *entry, struct buffer *out)
{
    return row_is_live(&entry->row) ? add_version(&view->past, &entry->row, 0, out) : 0;
}

int history_add_key(struct view *view, struct entry *entry, uint64_t *resume, struct buffer *out)
{
    struct chain chain = {entry->key, entry->row.since, add_ended_version};
    int err = chain_render(view, &chain, resume, out);

    return err || *resume ? err : history_add_live(view, entry, out);
}

static int prepare_history(struct view *view)
{
    const struct table_state *state = version_state(view->version);
    struct tally lines = volume_left(&state->added, state).closed;
    struct tally live = state->rows;

    live.bytes += live.rows * (CLOCK_TIME_SIZE + strlen(",,,,")) + state->since_digits;
    live.blanks = 0;
    tally_add(&lines, live);
    history_add_header(view->version->layout, &view->head);
    view->body_size = tally_size(lines, view->version->layout->count);
    view->stamp = view->touched = state->touches.history;
    return 0;
}

static int render_history(struct view *view, struct position *position, struct buffer *out,
                          bool *more)
{
    return view_render_block(view, position, history_add_key, out, more);
}

const struct view_type history_view = {VIEW_FIXED, prepare_history, .render = render_history};
