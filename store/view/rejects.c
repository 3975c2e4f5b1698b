/* rejects.csv: the rejected rows of every applied batch, or under batches/N/ of that batch. */
#include "storage/table/rejects.h"

#include <errno.h>

#include "view/view.h"
#include <inttypes.h>

static uint64_t size_after(const struct view *view, const struct table_state *state)
{
    return view_sizes_left(&state->added, version_state(view->version)).rejects;
}

static int prepare_rejects(struct view *view)
{
    const struct table_state *state = version_state(view->version);

    buffer_add_string(&view->head, "batch,file,line,column,error,message,record\n");
    if (view_is_of_batch(view)) {
        view->body_size = view->batch.meta.sizes.rejects;
        return 0;
    }
    view->body_size = size_after(view, state);
    view->stamp = state->expired.rejects;
    view->changed_in_batch = state->view_versions.rejects;
    return 0;
}

static int render_rejects(struct view *view, struct position *position, struct buffer *out,
                          bool *more)
{
    struct batch batch = {0};
    struct buffer prefix = {0};

    int err = view_batch_at(view, position, &batch, more);
    if (!err && *more) {
        if (batch.meta.range.parts)
            buffer_printf(&prefix, "%" PRIu64 ",", batch.meta.number);
        else
            batch_add_prefix(&batch, &prefix);
        err = batch.meta.sizes.rejects ? buffer_status(&prefix) : ENOENT;
        if (!err)
            err = rejects_render(view->table->db, view->table->id, position->batch,
                                 position->item++, buffer_slice(&prefix), out);
    }
    if (err == ENOENT) {
        *position = (struct position){.batch = position->batch + 1};
        err = 0;
    }
    batch_release(&batch);
    buffer_release(&prefix);
    return err;
}

static int locate_rejects(struct view *view, uint64_t offset, struct position *position,
                          uint64_t *start)
{
    return view_locate_batch(view, version_state(view->version)->first_batch, size_after, offset,
                             position, start);
}

const struct view_type rejects_view = {VIEW_GROWING, prepare_rejects, .render = render_rejects,
                                       .locate = locate_rejects};
