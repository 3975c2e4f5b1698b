#include "command/rewrite.h"

#include <errno.h>

#include "base/memory.h"
#include "load/apply/merge.h"
#include "storage/table/checkpoint.h"
#include "storage/table/history_cursor.h"
#include "storage/table/lineage.h"

struct rewriting {
    const struct layout *layout; /* the batch's */
    uint64_t target;             /* the batch whose rows it is to have */
    struct past past;
    struct projection from_base; /* either has no columns if padding is enough */
    struct projection from_target;
    struct buffer shown;
    struct buffer wanted;
};

static int project(struct projection *projection, struct row *row, struct buffer *room)
{
    return projection->count ? projection_apply(projection, row, room) : 0;
}

static int compare_rows(const struct rewriting *rewriting, const struct row *wanted,
                        struct verdict_room *room, struct verdict *verdict)
{
    struct decision *decision = &verdict->decision;
    const struct row *shown = &verdict->shown;

    if (row_is_live(wanted) != row_is_live(shown)) {
        decision->action = row_is_live(wanted) ? ACTION_INSERT : ACTION_DELETE_CANDIDATE;
        decision->reason =
            text_of(row_is_live(wanted) ? "the row was there then" : "the row was not there then");
        decision->changes_row = true;
    } else if (rows_differ(rewriting->layout, NULL, shown->text, wanted->text, room)) {
        int err = verdict_update(verdict, room, rewriting->layout->count, wanted->unseen);

        if (err)
            return err;
    } else if (!text_equal(shown->unseen, wanted->unseen)) {
        decision->action = ACTION_UPDATE;
        decision->reason = text_of("the row was in another partition then");
        decision->changes_row = true;
    }
    decision->after = *wanted;
    return 0;
}

static int rewrite_key(void *context, const struct entry *stored, const struct staged_item *winner,
                       struct verdict_room *room, struct verdict *verdict)
{
    struct rewriting *rewriting = context;
    struct decision *decision = &verdict->decision;
    struct entry wanted = *stored;

    (void)winner;
    int err = project(&rewriting->from_base, &verdict->shown, &rewriting->shown);
    if (!err && stored->batch > rewriting->target) {
        err = past_rewind(&rewriting->past, &wanted, rewriting->target);
        if (!err)
            err = project(&rewriting->from_target, &wanted.row, &rewriting->wanted);
        if (!err)
            err = compare_rows(rewriting, &wanted.row, room, verdict);
        verdict->sequence = wanted.sequence;
    }
    verdict->is_decided = true;
    if (err || decision->changes_row)
        return err;

    decision->after = verdict->shown;
    if (!text_equal(verdict->shown.text, stored->row.text) ||
        verdict->shown.fields != stored->row.fields) {
        decision->action = ACTION_RESHAPE;
    } else {
        decision->action = ACTION_UNCHANGED;
        decision->reason = text_of("only its remembered sequence was different then");
        verdict->is_decided = !text_equal(verdict->sequence, stored->sequence);
    }
    return 0;
}

/* What earlier batches add to changes.csv and history.csv depends on the columns that are shown. */
static int measure_again(struct pending *pending)
{
    const struct table *table = pending->table;
    struct table_state *state = pending_state(pending);
    struct past past;
    int err = 0;

    past_init(&past, pending->base);
    past.layout = pending->layout;
    past.reshaped = state->reshaped = pending_number(pending);
    state->added.changes = state->expired.changes;
    state->added.closed = state->expired.closed;
    for (uint64_t number = state->first_batch; number < state->reshaped && !err; number++) {
        struct batch_facts facts;

        err = batch_load_facts(&facts, table->db, table->id, number);
        if (!err)
            err = past_measure(&past, &facts);
        tally_add(&state->added.changes, facts.volume.changes);
        tally_add(&state->added.closed, facts.volume.closed);
    }
    past_release(&past);
    return err;
}

/* `then` is the layout of batch `target`, or NULL if that is the newest. */
static int rewrite(struct pending *pending, uint64_t target, const struct layout *then)
{
    const struct version *base = pending->base;
    bool is_applied = pending->batch.facts.status == STATUS_APPLIED;
    bool moves_columns = base->tree && !layout_extends(pending->layout, base->layout);
    struct rewriting rewriting = {.layout = pending->layout, .target = target};
    int err = 0;

    past_init(&rewriting.past, base);
    if (moves_columns)
        err = projection_init(&rewriting.from_base, base->layout, pending->layout, false);
    if (!err && then && !layout_extends(pending->layout, then))
        err = pending->batch.facts.undo
                  ? lineage_trace(base, target, &rewriting.from_target)
                  : projection_init(&rewriting.from_target, then, pending->layout, true);
    if (!err && base->tree && (then || moves_columns))
        err = merge(pending, &(struct merge_request){.rule = rewrite_key,
                                                     .context = &rewriting,
                                                     .visits_all = true,
                                                     .writes_rows = is_applied});
    past_release(&rewriting.past);
    projection_release(&rewriting.from_base);
    projection_release(&rewriting.from_target);
    buffer_release(&rewriting.shown);
    buffer_release(&rewriting.wanted);
    return !err && moves_columns && is_applied ? measure_again(pending) : err;
}

int reshape(struct pending *pending, struct layout *layout)
{
    pending_set_layout(pending, layout);
    return rewrite(pending, version_number(pending->base), NULL);
}

/* Where a layout has a column of an earlier one, or NAME_UNKNOWN. */
static size_t find_survivor(const struct layout *layout, const struct column *column)
{
    size_t position = layout_find_id(layout, column->id);

    return position != NAME_UNKNOWN ? position
                                    : name_index_find_exact(&layout->names, column->name);
}

/* Each dropped column goes back after the one that it followed, but not among the declared. */
static int revive_columns(const struct layout *now, const struct layout *then,
                          struct layout *revived)
{
    size_t next = 0;
    int err = 0;

    for (size_t i = 0; i < then->count && !err; i++) {
        struct column column = then->columns[i];
        size_t at = find_survivor(now, &column);

        while (!err && next < now->count &&
               (now->columns[next].is_declared || (at != NAME_UNKNOWN && next <= at)))
            err = layout_add(revived, now->columns[next++]);
        /* A new id, so that history does not show values in it while it was gone. */
        column.id = column.first_batch = 0;
        column.is_declared = false;
        if (!err && at == NAME_UNKNOWN)
            err = layout_add(revived, column);
    }
    while (!err && next < now->count)
        err = layout_add(revived, now->columns[next++]);
    return err;
}

int restore(struct pending *pending, uint64_t target)
{
    const struct table *table = pending->table;
    struct batch_facts *facts = &pending->batch.facts;
    struct batch_facts old;
    struct layout *then = NULL;
    struct layout *revived = NULL;

    int err = batch_load_facts(&old, table->db, table->id, target);
    if (!err)
        err = layout_load(table->db, table->id, old.state.layout, &then);
    if (!err && !facts->undo && old.state.rows.rows) {
        err = layout_new(pending->layout, &revived);
        if (!err)
            err = revive_columns(pending->layout, then, revived);
        if (!err)
            pending_set_layout(pending, revived);
    }
    if (!err)
        err = rewrite(pending, target, then);
    layout_release(then);
    layout_release(revived);
    facts->restored = target;
    facts->state.last_restore = facts->number;
    facts->state.habits = old.state.habits;
    facts->counts.rows = facts->counts.inserted + facts->counts.updated + facts->counts.unchanged +
                         facts->counts.deleted;
    return err;
}

int restore_paths(void *context, struct pending *pending, struct batch *batch)
{
    const struct table *table = pending->table;

    (void)context;
    if (batch->facts.status != STATUS_APPLIED)
        return 0;
    return path_restore_all(table->db, table->id, batch->facts.restored, batch->facts.number);
}
