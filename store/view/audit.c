/* audit.csv: a line for each batch, including the batches that have expired. */
#include "view/view.h"

static uint64_t size_after(const struct view *view, const struct table_state *state)
{
    (void)view;
    return state->audit_bytes;
}

static int prepare_audit(struct view *view)
{
    for (size_t i = 0; i < AUDIT_COLUMNS; i++) {
        buffer_add_string(&view->head, audit_names[i]);
        buffer_add_char(&view->head, i + 1 < AUDIT_COLUMNS ? ',' : '\n');
    }
    view->body_size = size_after(view, version_state(view->version));
    view->changed_in_batch = version_number(view->version);
    return 0;
}

static int render_audit(struct view *view, struct position *position, struct buffer *out,
                        bool *more)
{
    struct batch batch = {0};

    position->batch = max(position->batch, 1);
    *more = position->batch <= version_number(view->version);
    if (!*more)
        return 0;
    int err = batch_load(&batch, view->table->db, view->table->id, position->batch++);
    if (!err && batch.meta.number < version_state(view->version)->first_batch)
        batch_mask_message(&batch);
    if (!err)
        batch_add_audit_line(&batch, out);
    batch_release(&batch);
    return err;
}

static int locate_audit(struct view *view, uint64_t offset, struct position *position,
                        uint64_t *start)
{
    return view_locate_batch(view, 1, size_after, offset, position, start);
}

const struct view_type audit_view = {VIEW_GROWING, prepare_audit, .render = render_audit,
                                     .locate = locate_audit};
