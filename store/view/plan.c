/* plan.csv: what a batch does to each key. The table's own plan.csv shows the newest batch. */
#include "view/view.h"

static const struct batch_meta *planned(const struct view *view)
{
    return view_is_of_batch(view) ? &view->batch.meta : &view->version->batch.meta;
}

static int prepare_plan(struct view *view)
{
    const struct batch_meta *meta = planned(view);
    int err = 0;

    if (meta->state.definition == version_state(view->version)->definition)
        view->definition = definition_retain(view->version->definition);
    else
        err = definition_load(view->table->db, view->table->id, meta->state.definition,
                              &view->definition);
    plan_add_header(view->definition, &view->head);
    view->body_size = meta->plan.bytes;
    view->stamp = view->changed_in_batch = meta->state.view_versions.plan;
    return err;
}

static int render_plan(struct view *view, struct position *position, struct buffer *out, bool *more)
{
    int err = view_next_chunk(view, planned(view)->number, position, more);

    for (const struct decision *decision; !err && (decision = plan_reader_next(&view->plan));)
        decision_add_line(decision, view->definition, out);
    return err;
}

const struct view_type plan_view = {VIEW_FIXED, prepare_plan, .render = render_plan};
