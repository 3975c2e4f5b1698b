/* history.csv: every version of every row, by key and then batch. */
#include <errno.h>

#include "base/memory.h"
#include "view/view.h"

void history_add_header(const struct layout *layout, struct buffer *out)
{
    buffer_add_string(out, "_valid_from,_valid_to,_from_batch,_to_batch");
    buffer_add_char(out, layout->count ? ',' : '\n');
    layout_add_header(layout, out);
}

int reverse_lines(struct buffer *out, const struct number_list *starts)
{
    if (starts->count < 2 || out->failed)
        return 0;

    size_t first = starts->items[0];
    char *copy = memory_copy(out->data + first, out->size - first);
    if (!copy)
        return ENOMEM;

    size_t end = out->size;
    out->size = first;
    for (size_t i = starts->count; i--; end = starts->items[i])
        buffer_add(out, copy + (starts->items[i] - first), end - starts->items[i]);
    memory_free(copy);
    return 0;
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

/* The chain gives the newest version first. */
static int add_ended_versions(struct past *past, const struct entry *entry,
                              struct number_list *starts, struct buffer *out)
{
    uint64_t first_batch = version_state(past->version)->first_batch;
    int err = 0;

    for (uint64_t until = entry->row.since; until >= first_batch && !err;) {
        const struct decision *decision;

        err = past_decision(past, until, entry->key, &decision);
        if (err)
            break;

        struct row row = decision->before;
        if (row_is_live(&row)) {
            err = past_project(past, until - 1, &row, &past->before);
            if (!err)
                err = number_list_add(starts, out->size);
            if (!err)
                err = add_version(past, &row, until, out);
        }
        until = smaller(row.since, until - 1);
    }
    return err;
}

int history_add_key(struct view *view, struct entry *entry, struct buffer *out)
{
    struct number_list starts = {0};

    int err = add_ended_versions(&view->past, entry, &starts, out);
    if (!err)
        err = reverse_lines(out, &starts);
    number_list_release(&starts);
    return !err && row_is_live(&entry->row) ? add_version(&view->past, &entry->row, 0, out) : err;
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
