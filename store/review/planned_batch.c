#include "review/planned_batch.h"

#include "format/csv/writer.h"

bool batch_has_planned_rows(const struct batch_meta *meta)
{
    return (meta->kind == BATCH_DELIVERY || meta->kind == BATCH_RESTORE || meta->plan.bytes) &&
           meta->status != STATUS_FAILED && meta->state.definition &&
           (meta->status == STATUS_APPLIED || meta->planned_columns || !meta->plan.bytes);
}

void planned_batch_init(struct planned_batch *planned, struct kv *kv, const struct version *version,
                        const struct batch_meta *meta, struct definition *definition,
                        struct column_set *columns)
{
    const struct name_list *key = &definition->schema->key;

    *planned = (struct planned_batch){kv, version, *meta, definition_retain(definition),
                                      column_set_retain(columns)};
    for (size_t i = 0; i < key->count; i++)
        planned->key_columns[i] = name_index_find(&columns->names, slice_of(key->items[i]));
    history_init(&planned->history, kv, version);
    planned->history.columns = columns;
    planned->history.reshaped =
        meta->status == STATUS_APPLIED && meta->state.reshaped == meta->number ? meta->number : 0;
}

int planned_batch_open(struct planned_batch *planned, const struct version *version,
                       const struct batch_meta *meta)
{
    const struct table *table = version->table;
    struct definition *definition = NULL;
    struct column_set *columns = NULL;

    *planned = (struct planned_batch){0};

    int err = definition_load(table->db, table->id, meta->state.definition, &definition);
    if (!err)
        err = column_set_load(table->db, table->id,
                              meta->planned_columns ? meta->planned_columns : meta->state.columns,
                              &columns);
    if (!err)
        planned_batch_init(planned, table->db, version, meta, definition, columns);
    definition_release(definition);
    column_set_release(columns);
    return err;
}

void planned_batch_release(struct planned_batch *planned)
{
    plan_reader_release(&planned->plan);
    history_release(&planned->history);
    definition_release(planned->definition);
    column_set_release(planned->columns);
}

int planned_batch_walk(struct planned_batch *planned, change_fn *visit, void *context)
{
    const struct counts *counts = &planned->meta.counts;
    struct plan_reader *plan = &planned->plan;
    bool has_chunk =
        counts->inserted || counts->updated || counts->deleted || counts->snapshot_deletes;
    int err = 0;

    plan_reader_start(plan, planned->kv, planned->version->table->id, planned->meta.number);
    plan->wants_changes = true;
    while (has_chunk && !err) {
        err = plan_reader_load_after(plan, buffer_slice(&plan->last_key), &has_chunk);
        for (const struct decision *decision; !err && (decision = plan_reader_next(plan));)
            err = decision->changes_row ? visit(context, decision) : 0;
    }
    return err == KV_STOP ? 0 : err;
}

int planned_batch_rows(struct planned_batch *planned, const struct decision *decision,
                       struct row *before, struct row *after)
{
    return history_change(&planned->history, planned->meta.number, decision, before, after);
}

void planned_batch_add_key(const struct planned_batch *planned, const struct decision *decision,
                           struct buffer *out)
{
    definition_add_key(planned->definition,
                       decision->spelling.size ? decision->spelling : decision->key, out);
}

bool planned_batch_is_key(const struct planned_batch *planned, size_t column)
{
    for (size_t i = 0; i < planned->definition->schema->key.count; i++)
        if (planned->key_columns[i] == column)
            return true;
    return false;
}

bool differences_next(struct differences *rest, struct difference *difference)
{
    while (rest->before.size || rest->after.size) {
        rest->column += csv_take_equal_fields(&rest->before, &rest->after);
        difference->column = rest->column++;
        difference->before = csv_take_field(&rest->before);
        difference->after = csv_take_field(&rest->after);
        if (!slice_equal(difference->before, difference->after))
            return true;
    }
    return false;
}

bool planned_batch_next_shown(const struct planned_batch *planned, const struct decision *decision,
                              struct differences *rest, struct slice *names,
                              struct difference *difference)
{
    const struct column_set *columns = planned->columns;

    while (differences_next(rest, difference) && difference->column < columns->count)
        if (!planned_batch_is_key(planned, difference->column) &&
            (decision->action != ACTION_UPDATE ||
             changed_columns_take(names, columns->items[difference->column].name)))
            return true;
    return false;
}
