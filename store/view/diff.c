/* diff.csv: each value that a batch changes. A position's `item` counts a chunk's changes done. */
#include <errno.h>

#include "base/memory.h"
#include "format/csv/writer.h"
#include "review/planned_batch.h"
#include "view/view.h"

static void release_diff(struct view *view)
{
    if (view->own)
        planned_batch_release(view->own);
    memory_free(view->own);
    view->own = NULL;
}

static int open_diff(struct view *view)
{
    if (view->own)
        return 0;
    view->own = memory_new(sizeof(struct planned_batch));

    const int err =
        view->own ? planned_batch_open(view->own, view->version, &view->batch.meta) : ENOMEM;
    if (err)
        release_diff(view);
    return err;
}

static int add_change(struct planned_batch *planned, const struct decision *decision,
                      struct buffer *start, struct buffer *out)
{
    struct slice names = decision->changed_columns;
    struct difference difference;
    struct row before;
    struct row after;

    const int err = planned_batch_rows(planned, decision, &before, &after);
    if (err)
        return err;
    start->size = 0;
    planned_batch_add_key(planned, decision, start);
    buffer_add_slice(start, action_name(decision->action));
    buffer_add_char(start, ',');

    struct differences rest = {before.text, after.text};
    while (planned_batch_next_shown(planned, decision, &rest, &names, &difference)) {
        buffer_add_slice(out, buffer_slice(start));
        csv_add_field(out, planned->columns->items[difference.column].name);
        buffer_add_char(out, ',');
        buffer_add_slice(out, difference.before);
        buffer_add_char(out, ',');
        buffer_add_slice(out, difference.after);
        buffer_add_char(out, '\n');
    }
    return buffer_status(start);
}

static int render_diff(struct view *view, struct position *position, struct buffer *out, bool *more)
{
    const size_t first = out->size;
    struct position next = *position;
    const struct decision *decision = NULL;
    struct buffer start = {0};
    uint64_t done = 0;

    view->plan.wants_changes = true;

    int err = open_diff(view);
    if (!err)
        err = view_next_chunk(view, view->batch.meta.number, &next, more);
    while (!err && (decision = plan_reader_next(&view->plan)) &&
           !seek_index_piece_is_full(out, first))
        if (decision->changes_row && done++ >= position->item)
            err = add_change(view->own, decision, &start, out);
    buffer_release(&start);
    if (!decision)
        *position = next;
    position->item = decision ? done : 0;
    return err;
}

static int fill_diff(struct view *view)
{
    const int err = open_diff(view);

    if (err)
        return err;
    definition_add_key_names(((const struct planned_batch *)view->own)->definition, &view->head);
    buffer_add_string(&view->head, "load_action,column,before,after\n");
    return view_measure(view, &view->body_size);
}

const struct view_type diff_view = {
    VIEW_FIXED,           view_prepare_planned,   fill_diff, .render = render_diff,
    .trim = release_diff, .release = release_diff};
