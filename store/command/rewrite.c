#include "command/rewrite.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "format/csv/writer.h"
#include "load/apply/merge.h"
#include "load/clean/retype.h"
#include "storage/table/checkpoint.h"
#include "storage/table/history_cursor.h"
#include "storage/table/lineage.h"
#include "storage/table/remembered.h"

/* The columns whose types differ from those that some rows were stored under. */
struct retypes {
    struct retype *items; /* in the order of the columns */
    size_t count;
    struct buffer row;
    struct buffer value;
};

struct rewriting {
    const struct definition *definition;
    const struct column_set *columns; /* the columns after this batch */
    uint64_t target;                  /* the batch whose rows are to be restored */
    struct history_cursor history;
    struct projection from_base; /* each is left empty if padding the rows is enough */
    struct projection from_target;
    struct retypes retypes; /* of the rows of `target` */
    bool retypes_all;       /* the types change now, and not between `target` and now */
    struct buffer shown;
    struct buffer wanted;
    struct buffer shown_sequence;
    struct buffer wanted_sequence;
};

static int project(struct projection *projection, struct entry *entry, struct buffer *row_room,
                   struct buffer *sequence_room)
{
    int err = projection->count ? projection_apply(projection, &entry->row, row_room) : 0;

    return err || !projection->count
               ? err
               : remembered_project(projection, &entry->sequence, sequence_room);
}

static int retypes_init(struct retypes *retypes, const struct table_txn *txn,
                        const struct column_set *old, const struct projection *projection)
{
    const struct column_set *columns = txn->columns;

    retypes->items = memory_zeroed(columns->count, sizeof *retypes->items);
    if (!retypes->items)
        return ENOMEM;
    for (size_t i = 0; i < columns->count; i++) {
        const size_t origin = projection->count ? projection->origins[i] : i;

        if (origin < old->count && !type_equal(old->items[origin].type, columns->items[i].type))
            retypes->items[retypes->count++] =
                retype_of(old->items[origin].type, &columns->items[i], txn->definition->schema);
    }
    return 0;
}

static int refuse_row(const struct rewriting *rewriting, struct slice key)
{
    struct buffer values = {0};

    if (!rewriting->definition->schema->key.count)
        return EBADMSG;
    definition_add_key(rewriting->definition, key, &values);
    values.size -= values.size != 0;
    error_prefix(EBADMSG, "in the row of the key \"%s\", ",
                 slice_escape(buffer_slice(&values)).string);
    buffer_release(&values);
    return EBADMSG;
}

static int retype_field(struct retypes *retypes, const struct retype *retype, struct slice field)
{
    char scratch[VALUE_MAX];
    struct slice clean;

    retypes->value.size = 0;
    csv_add_unquoted(&retypes->value, field);

    const char *cause = retype_value(retype, buffer_slice(&retypes->value), scratch, &clean);
    if (cause)
        return retype_refuse(retype, buffer_slice(&retypes->value), cause);
    csv_add_field(&retypes->row, clean);
    return buffer_status(&retypes->value);
}

/* The row's text then points into the retypes. */
static int retype_row(struct rewriting *rewriting, struct entry *entry)
{
    struct retypes *retypes = &rewriting->retypes;
    struct slice rest = entry->row.text;
    size_t next = 0;
    int err = 0;

    if (!retypes->count || !row_is_live(&entry->row))
        return 0;
    retypes->row.size = 0;
    for (size_t i = 0; i < entry->row.fields && !err; i++) {
        const struct slice field = csv_take_field(&rest);

        buffer_add_string(&retypes->row, i ? "," : "");
        if (next < retypes->count && retypes->items[next].to == &rewriting->columns->items[i])
            err = retype_field(retypes, &retypes->items[next++], field);
        else
            buffer_add_slice(&retypes->row, field);
    }
    entry->row.text = buffer_slice(&retypes->row);
    return err == EBADMSG ? refuse_row(rewriting, entry->key)
           : err          ? err
                          : buffer_status(&retypes->row);
}

static int compare_rows(const struct rewriting *rewriting, const struct row *wanted,
                        struct merge_room *room, struct merge_result *result)
{
    struct decision *decision = &result->decision;
    const struct row *shown = &result->shown;

    if (row_is_live(wanted) != row_is_live(shown)) {
        decision->action = row_is_live(wanted) ? ACTION_INSERT : ACTION_DELETE_CANDIDATE;
        decision->reason =
            slice_of(row_is_live(wanted) ? "the row was there then" : "the row was not there then");
        decision->changes_row = true;
    } else if (rows_differ(rewriting->columns, NULL, shown->text, wanted->text, room)) {
        int err = merge_result_update(result, room, rewriting->columns->count, wanted->hidden);

        if (err)
            return err;
    } else if (!slice_equal(shown->hidden, wanted->hidden)) {
        decision->action = ACTION_UPDATE;
        decision->reason = slice_of("the row was in another partition then");
        decision->changes_row = true;
    }
    decision->after = *wanted;
    return 0;
}

static int rewrite_key(void *context, const struct entry *stored, const struct sort_item *winner,
                       struct merge_room *room, struct merge_result *result)
{
    struct rewriting *rewriting = context;
    struct decision *decision = &result->decision;
    struct entry shown = *stored;
    struct entry wanted = *stored;

    (void)winner;
    int err = project(&rewriting->from_base, &shown, &rewriting->shown, &rewriting->shown_sequence);
    result->shown = shown.row;
    result->sequence = shown.sequence;
    if (!err && (stored->batch > rewriting->target || rewriting->retypes_all)) {
        err = history_seek_as_of(&rewriting->history, &wanted, rewriting->target);
        if (!err)
            err = project(&rewriting->from_target, &wanted, &rewriting->wanted,
                          &rewriting->wanted_sequence);
        if (!err)
            err = retype_row(rewriting, &wanted);
        if (!err)
            err = compare_rows(rewriting, &wanted.row, room, result);
        result->sequence = wanted.sequence;
    }
    result->is_decided = true;
    if (err || decision->changes_row)
        return err;

    decision->after = result->shown;
    if (!slice_equal(result->shown.text, stored->row.text) ||
        result->shown.fields != stored->row.fields) {
        decision->action = ACTION_RESHAPE;
    } else {
        const bool is_hidden =
            key_is_of_version(stored->key) || slice_equal(result->sequence, shown.sequence);

        decision->action = is_hidden ? ACTION_RESHAPE : ACTION_UNCHANGED;
        decision->reason = slice_of("only its remembered sequence was different then");
        result->is_decided = !slice_equal(result->sequence, stored->sequence);
    }
    return 0;
}

/* Recomputes the sizes of changes.csv and history.csv, which depend on the current columns. */
static int measure_again(struct table_txn *txn)
{
    const struct table *table = txn->table;
    struct table_state *state = txn_state(txn);
    struct history_cursor history;
    int err = 0;

    history_init(&history, txn->kv, txn->base);
    history.columns = txn->columns;
    history.reshaped = state->reshaped = txn_number(txn);
    state->added.changes = state->expired.changes;
    state->added.closed = state->expired.closed;
    for (uint64_t number = state->first_batch; number < state->reshaped && !err; number++) {
        struct batch_meta meta;

        err = batch_load_meta(&meta, txn->kv, table->id, number);
        if (!err)
            err = history_measure(&history, &meta);
        csv_stats_add(&state->added.changes, meta.sizes.changes);
        csv_stats_add(&state->added.closed, meta.sizes.closed);
    }
    history_release(&history);
    return err;
}

/* `then` is the column set of batch `target`. */
static int rewrite(struct table_txn *txn, uint64_t target, const struct column_set *then)
{
    const struct version *base = txn->base;
    bool is_applied = txn->batch.meta.status == STATUS_APPLIED;
    bool moves_columns = base->blocks && !column_set_extends(txn->columns, base->columns);
    const bool is_restore = txn->batch.meta.kind == BATCH_RESTORE;
    struct rewriting rewriting = {txn->definition, txn->columns, target};
    int err = 0;

    history_init(&rewriting.history, txn->kv, base);
    if (moves_columns)
        err = projection_init(&rewriting.from_base, base->columns, txn->columns, false);
    if (!err && base->blocks && !column_set_extends(txn->columns, then))
        err = txn->batch.meta.undo
                  ? lineage_trace(txn->kv, base, target, &rewriting.from_target)
                  : projection_init(&rewriting.from_target, then, txn->columns, is_restore);
    if (!err && base->blocks)
        err = retypes_init(&rewriting.retypes, txn, then, &rewriting.from_target);
    rewriting.retypes_all = rewriting.retypes.count && !is_restore;
    if (rewriting.retypes_all)
        txn_state(txn)->retyped = txn_number(txn);
    if (!err && base->blocks && (is_restore || moves_columns || rewriting.retypes_all))
        err = merge_run(txn, &(struct merge_request){.rule = rewrite_key,
                                                     .context = &rewriting,
                                                     .visits_all = true,
                                                     .writes_rows = is_applied});
    history_release(&rewriting.history);
    projection_release(&rewriting.from_base);
    projection_release(&rewriting.from_target);
    memory_free(rewriting.retypes.items);
    buffer_release(&rewriting.retypes.row);
    buffer_release(&rewriting.retypes.value);
    buffer_release(&rewriting.shown);
    buffer_release(&rewriting.wanted);
    buffer_release(&rewriting.shown_sequence);
    buffer_release(&rewriting.wanted_sequence);
    return !err && moves_columns && is_applied ? measure_again(txn) : err;
}

int table_reshape(struct table_txn *txn, struct column_set *columns)
{
    txn_set_columns(txn, columns);

    const int err = rewrite(txn, version_number(txn->base), txn->base->columns);
    txn->batch.meta.counts.rows = txn->batch.meta.counts.updated;
    return err;
}

/* The position in `columns` of an earlier column, by id or else by name; or NAME_UNKNOWN. */
static size_t find_survivor(const struct column_set *columns, const struct column *column)
{
    size_t position = column_set_find_id(columns, column->id);

    return position != NAME_UNKNOWN ? position
                                    : name_index_find_exact(&columns->names, column->name);
}

/* Puts each dropped column back after the one that it followed, but after all declared columns. */
static int revive_columns(const struct column_set *now, const struct column_set *then,
                          struct column_set *revived)
{
    size_t next = 0;
    int err = 0;

    for (size_t i = 0; i < then->count && !err; i++) {
        struct column column = then->items[i];
        size_t at = find_survivor(now, &column);

        while (!err && next < now->count &&
               (now->items[next].is_declared || (at != NAME_UNKNOWN && next <= at)))
            err = column_set_add(revived, now->items[next++]);
        /* A new id, so that history does not show values in it while it was gone. */
        column.id = column.first_batch = 0;
        column.is_declared = false;
        if (!err && at == NAME_UNKNOWN)
            err = column_set_add(revived, column);
    }
    while (!err && next < now->count)
        err = column_set_add(revived, now->items[next++]);
    return err;
}

int table_restore(struct table_txn *txn, uint64_t target)
{
    const struct table *table = txn->table;
    struct batch_meta *meta = &txn->batch.meta;
    struct batch_meta old;
    struct column_set *then = NULL;
    struct column_set *revived = NULL;

    int err = batch_load_meta(&old, txn->kv, table->id, target);
    if (!err)
        err = column_set_load(txn->kv, table->id, old.state.columns, &then);
    if (!err && !meta->undo && old.state.rows.rows) {
        err = column_set_new(txn->columns, &revived);
        if (!err)
            err = revive_columns(txn->columns, then, revived);
        if (!err)
            txn_set_columns(txn, revived);
    }
    if (!err)
        err = rewrite(txn, target, then);
    column_set_release(then);
    column_set_release(revived);
    meta->restored = target;
    meta->state.last_restore = meta->number;
    meta->state.inferred = old.state.inferred;
    meta->counts.rows = meta->counts.inserted + meta->counts.updated + meta->counts.unchanged +
                        meta->counts.deleted;
    return err == EBADMSG
               ? error_prefix(EINVAL, "nothing has changed, since after batch %" PRIu64 ", ",
                              target)
               : err;
}

int restore_checkpoints(void *context, struct table_txn *txn, struct batch *batch)
{
    const struct table *table = txn->table;

    (void)context;
    if (batch->meta.status != STATUS_APPLIED)
        return 0;
    return checkpoint_restore_all(txn->kv, table->id, batch->meta.restored, batch->meta.number);
}
