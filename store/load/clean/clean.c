#include "load/clean/clean.h"

#include "base/error.h"
#include "format/csv/writer.h"
#include "load/clean/retype.h"
#include "load/clean/sequence.h"

static void reject_faults(struct cleaner *cleaner, const struct selection *selection)
{
    for (size_t i = 0; cleaner->batch->has_faults && i < selection->count; i++) {
        const struct record_fault *fault = cleaner->batch->records[selection->rows[i]].fault;

        if (fault)
            cleaner_reject(cleaner, selection->rows[i], fault->error, fault->column,
                           (struct slice){0}, fault->message);
    }
}

static void note_unread_keys(struct cleaner *cleaner, size_t from, size_t to)
{
    for (size_t row = from; row < to; row++)
        cleaner->has_unread_key |= cleaner->batch->records[row].fault &&
                                   cleaner->rows[row].is_rejected && !cleaner->rows[row].key_size;
}

static void drop_rejected(const struct cleaner *cleaner, struct selection *selection)
{
    size_t kept = 0;

    for (size_t i = 0; i < selection->count; i++)
        if (!cleaner->rows[selection->rows[i]].is_rejected)
            selection->rows[kept++] = selection->rows[i];
    selection->count = kept;
}

/* Also drops the deletes from the selection, since their other values do not matter. */
static uint64_t mark_deletes(struct cleaner *cleaner, struct selection *selection)
{
    const uint64_t deletes = deletes_find(cleaner, selection_bits(selection), false);
    size_t kept = 0;

    for (size_t i = 0; i < selection->count; i++) {
        struct clean_row *state = &cleaner->rows[selection->rows[i]];

        state->is_delete = deletes >> selection->rows[i] & 1;
        if (!state->is_delete && !state->is_rejected)
            selection->rows[kept++] = selection->rows[i];
    }
    selection->count = kept;
    return deletes;
}

static ALWAYS_INLINE bool check_not_null(struct cleaner *cleaner, size_t row,
                                         const struct operand *operand)
{
    return operand->values[row].size ||
           cleaner_reject(cleaner, row, "not_null", operand->bound->name, (struct slice){0},
                          "the value is empty, and the column is NOT NULL");
}

static void check_values(struct cleaner *cleaner, struct selection *selection)
{
    for (size_t i = 0; i < cleaner->checked.count; i++) {
        const size_t index = cleaner->checked.items[i];
        const struct bound_column *column = &cleaner->file.binding->bound[index];

        if (!column->is_sequence)
            values_clean(cleaner, selection, index);
        if (column->not_null)
            cleaner_filter(cleaner, selection, check_not_null, cleaner_operand(cleaner, index));
    }
}

/* A file that lacks a NOT NULL column can only update rows that have a value there. */
static int check_required(struct cleaner *cleaner, size_t row)
{
    const struct binding *binding = cleaner->file.binding;
    const struct version *version = cleaner->file.version;
    const struct slice key = {cleaner->rows[row].sort_key.data, cleaner->rows[row].key_size};
    struct entry stored = {0};

    int err = binding->schema->snapshot
                  ? 0
                  : finder_find(&cleaner->finder, cleaner->file.kv, version->table->id,
                                version->blocks, key, &stored);
    for (size_t i = 0; i < binding->bound_count && !err; i++) {
        const struct bound_column *column = &binding->bound[i];

        if (!csv_take_field(&stored.row.text).size && column->not_null &&
            !cleaner->columns[i][row].size)
            cleaner_reject(cleaner, row, "not_null", column->name, (struct slice){0},
                           "the file lacks this column, which is NOT NULL and has no DEFAULT");
    }
    return err;
}

static int pass_on_rejects(struct cleaner *cleaner, size_t from, size_t to)
{
    int err = 0;

    for (size_t row = from; row < to && !err; row++) {
        if (!cleaner->rows[row].is_rejected)
            continue;
        err = buffer_status(&cleaner->extras[row].message);
        if (!err)
            err =
                cleaner->output.take_reject(cleaner->output.context, &cleaner->extras[row].reject);
    }
    return err;
}

/* A SELECT can make a row far larger than its record, as by naming one field many times. */
static ALWAYS_INLINE bool check_size(struct cleaner *cleaner, size_t row,
                                     const struct operand *operand)
{
    const struct binding *binding = cleaner->file.binding;
    const size_t most_copies = binding->schema->query.item_count + 1;
    size_t size = 0;

    (void)operand;
    if (most_copies * (cleaner->batch->records[row].rendered_size + cleaner->evaluator.arena.size +
                       binding->schema->text.size) <
        EXPR_TEXT_MAX / 2)
        return true;
    for (size_t i = 0; i < binding->columns->count; i++)
        size += cleaner->columns[i][row].size;
    return size <= EXPR_TEXT_MAX ||
           cleaner_reject(cleaner, row, "too_long", (struct slice){0}, (struct slice){0},
                          "SELECT makes the row larger than 16 MiB");
}

/* A delete says which region it is in, if it has the values. */
static void clean_regions_of_deletes(struct cleaner *cleaner, uint64_t deletes)
{
    const struct binding *binding = cleaner->file.binding;
    struct selection selection;

    selection_set_bits(&selection, deletes);
    for (size_t i = 0; i < binding->schema->snapshot_by.count; i++) {
        const struct bound_column *column = &binding->bound[binding->scope[i]];

        if (!column->is_as_written && !column->is_key && !column->is_sequence)
            values_clean(cleaner, &selection, binding->scope[i]);
    }
}

static bool mentions_region(const struct cleaner *cleaner, size_t row)
{
    const struct binding *binding = cleaner->file.binding;
    bool mentions = !cleaner->rows[row].is_rejected;

    for (size_t i = 0;
         mentions && cleaner->rows[row].is_delete && i < binding->schema->snapshot_by.count; i++)
        mentions = cleaner->columns[binding->scope[i]][row].size != 0;
    return mentions;
}

static int mention_regions(struct cleaner *cleaner, const struct selection *keyed)
{
    struct scope *scope = cleaner->file.scope;
    struct buffer *name = &cleaner->region_name;
    int err = 0;

    pthread_mutex_lock(&scope->lock);
    for (size_t i = 0; i < keyed->count && !err; i++) {
        const struct clean_row *state = &cleaner->rows[keyed->rows[i]];

        if (!mentions_region(cleaner, keyed->rows[i]))
            continue;
        scope_name_values(cleaner->file.binding, cleaner->columns, keyed->rows[i], name);
        err = name->failed || state->sort_key.failed
                  ? error_plain(ENOMEM)
                  : scope_mention(scope, buffer_slice(name),
                                  slice_after(buffer_slice(&state->sort_key), state->key_size));
    }
    pthread_mutex_unlock(&scope->lock);
    return err;
}

/* For an undo: the values have passed as their old type, and are now to be stored as the new. */
static int retype_column(struct cleaner *cleaner, const struct selection *selection, size_t index)
{
    const struct operand operand = cleaner_operand(cleaner, index);
    const struct retype retype =
        retype_of(operand.bound->type, &cleaner->file.binding->columns->items[index],
                  version_schema(cleaner->file.version));

    for (size_t i = 0; i < selection->count; i++) {
        struct slice *value = &operand.values[selection->rows[i]];
        const struct slice old =
            bound_column_is_given(operand.bound) ? *value : operand.bound->fixed;
        char *scratch = cleaner->scratch + cleaner->scratch_used;
        const char *cause = retype_value(&retype, old, scratch, value);

        if (cause)
            return retype_refuse(&retype, old, cause);
        cleaner->scratch_used += VALUE_MAX;
        cleaner->rows[selection->rows[i]].is_altered = true;
    }
    return 0;
}

/* Runs the kernels that may reject. `keyed` gets the rows that have a key, `live` those to store.
 */
static int check_rows(struct cleaner *cleaner, size_t from, size_t to, struct selection *keyed,
                      struct selection *live)
{
    const struct binding *binding = cleaner->file.binding;
    const struct query *query = &binding->schema->query;
    uint64_t deletes = 0;
    int err = 0;

    for (size_t row = from; row < to; row++) {
        struct clean_row *state = &cleaner->rows[row];

        *state = (struct clean_row){state->sort_key};
        state->sort_key.size = 0;
        cleaner->left_out &= ~row_bit(row);
    }
    cleaner->scratch_used = 0;
    cleaner->tentative_kinds = cleaner->sequence_kinds;
    expr_arena_reset(&cleaner->evaluator.arena, EXPR_TEXT_MAX);
    selection_init(live, from, to);

    reject_faults(cleaner, live);
    if (query->where)
        where_filter(cleaner, live);
    /* Whoever inspects the rows needs the values of those that are left out too. */
    FOR_EACH_ROW (row, cleaner->output.inspect ? cleaner->left_out >> from << from : 0)
        if (row < to && !cleaner->batch->records[row].fault)
            selection_set_bits(live, selection_bits(live) | row_bit(row));
    sort_key_add_key(cleaner, live);
    *keyed = *live;
    if (cleaner->file.only_counts) {
        for (; live->count; live->count--)
            cleaner->rows[live->rows[live->count - 1]].is_rejected = true;
    }
    if (cleaner->batch->has_faults || query->where)
        drop_rejected(cleaner, live);
    sort_key_add_sequence(cleaner, live);
    if (binding->marker != NO_FIELD || query->delete_when)
        deletes = mark_deletes(cleaner, live);
    if (deletes && binding->schema->snapshot_by.count)
        clean_regions_of_deletes(cleaner, deletes);
    check_values(cleaner, live);
    if (binding->lacks_required) {
        for (size_t i = 0; i < live->count && !err; i++)
            err = check_required(cleaner, live->rows[i]);
        drop_rejected(cleaner, live);
    }
    if (query->item_count)
        cleaner_filter(cleaner, live, check_size, (struct operand){0});
    if (query->expectation_count)
        expectations_check(cleaner, live);
    for (size_t i = 0; binding->has_retyped && i < binding->columns->count && !err; i++)
        if (binding->bound[i].is_retyped)
            err = retype_column(cleaner, live, i);
    if (!err && cleaner->evaluator.arena.failed)
        err = error_plain(ENOMEM);
    return err ? err : cleaner->lookup_error;
}

/* Gives EAGAIN, having passed nothing on, if the rows together compute too much text. */
static int clean_rows(struct cleaner *cleaner, size_t from, size_t to)
{
    struct selection keyed;
    struct selection live;

    int err = check_rows(cleaner, from, to, &keyed, &live);
    if (err)
        return err;
    if (cleaner->evaluator.arena.is_full && to - from > 1)
        return EAGAIN;

    if (cleaner->batch->has_faults)
        note_unread_keys(cleaner, from, to);
    if (!cleaner->rows[to - 1].is_rejected)
        cleaner->sequence_kinds = cleaner->tentative_kinds;
    if (cleaner->output.inspect)
        return cleaner->output.inspect(cleaner->output.context, cleaner, from, to);
    if (cleaner->file.binding->schema->query.expectation_count)
        expectations_count(cleaner, &live);
    infer_rows(&cleaner->inference, cleaner->columns, &live);
    if (cleaner->file.binding->schema->snapshot_by.count)
        err = mention_regions(cleaner, &keyed);
    if (!err)
        err = emit_rows(cleaner, &keyed);
    return err || cleaner->file.only_counts ? err : pass_on_rejects(cleaner, from, to);
}

/*
 * The first accepted value of an undeclared sequence column fixes its type for the rows below. So
 * until then, a row that has such a value must be the last of those that are cleaned together.
 */
static size_t find_end(const struct cleaner *cleaner, size_t from, size_t to)
{
    const struct binding *binding = cleaner->file.binding;

    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        const struct bound_column *column = &binding->bound[binding->sequence[i]];

        if (sequence_part_is_settled(binding, cleaner->sequence_kinds, i))
            continue;
        for (size_t row = from; row < to; row++)
            if (column->field == NO_FIELD ||
                record_batch_column(cleaner->batch, column->field)[row].size)
                to = row + 1;
    }
    return to;
}

int cleaner_run(struct cleaner *cleaner, const struct clean_request *request)
{
    const struct binding *binding = cleaner->file.binding;
    int err = 0;

    cleaner->batch = request->batch;
    cleaner->heeds_types = request->batch->has_doubles ||
                           (request->batch->typed && binding->schema->values.decimal_mark == ',');
    cleaner->first_number = request->first_number;
    cleaner->left_out = 0;
    for (size_t i = 0; i < binding->bound_count; i++)
        if (binding->bound[i].is_as_written)
            cleaner->columns[i] = record_batch_column(request->batch, binding->bound[i].field);

    size_t most = RECORD_BATCH_ROWS;
    for (size_t from = request->from; from < request->to && !err;) {
        const size_t to = find_end(cleaner, from, min(request->to, from + most));

        err = clean_rows(cleaner, from, to);
        if (err == EAGAIN && to - from > 1) {
            most = 1;
            err = 0;
        } else {
            from = to;
        }
    }
    return err;
}
