#include "load/clean/clean.h"

#include "base/error.h"
#include "base/memory.h"
#include "format/csv/writer.h"
#include "load/clean/expressions.h"
#include "load/clean/sequence.h"

int cleaner_start(struct cleaner *cleaner, const struct clean_context *file,
                  struct clean_output output)
{
    const struct binding *binding = file->binding;
    const size_t capacity = record_batch_capacity(binding->header->name_count);
    /* A column of both the key and the sequence is cleaned twice. */
    size_t typed = binding->schema->sequence.count;

    for (size_t i = 0; i < binding->bound_count; i++)
        typed += binding->bound[i].type.kind != TYPE_TEXT;
    cleaner->file = *file;
    cleaner->output = output;
    cleaner->sequence_kinds = version_state(file->version)->inferred.sequence_kinds;
    cleaner->columns = memory_zeroed(binding->bound_count, sizeof(struct slice *));
    cleaner->values = memory_new(binding->bound_count * capacity * sizeof *cleaner->values);
    cleaner->scratch = memory_new((typed * capacity + 1) * VALUE_MAX);
    if (!cleaner->columns || !cleaner->values || !cleaner->scratch)
        return ENOMEM;

    int err = infer_start(&cleaner->inference, binding);
    if (!err)
        err = currencies_start(&cleaner->currencies, binding);
    if (!err)
        err = expressions_start(cleaner);
    for (size_t i = 0; i < binding->bound_count && !err; i++) {
        const struct bound_column *column = &binding->bound[i];

        cleaner->columns[i] = cleaner->values + i * capacity;
        for (size_t row = 0; row < capacity && !bound_column_is_given(column); row++)
            cleaner->values[i * capacity + row] = column->fixed;
        if (bound_column_is_given(column) && !column->is_as_written && !column->is_input &&
            !column->is_key && (!column->is_sequence || column->not_null))
            err = number_list_add(&cleaner->checked, i);
    }
    return err;
}

void cleaner_release(struct cleaner *cleaner)
{
    for (size_t row = 0; row < RECORD_BATCH_ROWS; row++) {
        buffer_release(&cleaner->rows[row].sort_key);
        buffer_release(&cleaner->extras[row].message);
        buffer_release(&cleaner->extras[row].record);
        buffer_release(&cleaner->extras[row].spelled_key);
    }
    memory_free(cleaner->columns);
    memory_free(cleaner->values);
    memory_free(cleaner->scratch);
    number_list_release(&cleaner->checked);
    expressions_release(cleaner);
    infer_release(&cleaner->inference);
    currencies_release(&cleaner->currencies);
    buffer_release(&cleaner->highest);
    finder_release(&cleaner->finder);
}

void cleaner_forget_violations(struct cleaner *cleaner)
{
    for (size_t i = 0; i < cleaner->file.binding->schema->query.expectation_count; i++)
        cleaner->violations[i].count = 0;
}

bool cleaner_can_fork(const struct cleaner *cleaner)
{
    return sequence_is_settled(cleaner->file.binding, cleaner->sequence_kinds);
}

int cleaner_fork(struct cleaner *fork, const struct cleaner *parent, struct clean_output output)
{
    int err = cleaner_start(fork, &parent->file, output);

    fork->sequence_kinds = parent->sequence_kinds;
    if (!err)
        currencies_merge(&fork->currencies, &parent->currencies);
    return err;
}

bool cleaner_join(struct cleaner *parent, const struct cleaner *fork)
{
    cleaner_note_sequence(parent, buffer_slice(&fork->highest));
    parent->highest.failed |= fork->highest.failed;
    for (size_t i = 0; i < parent->file.binding->schema->query.expectation_count; i++) {
        struct violations *all = &parent->violations[i];
        const struct violations *more = &fork->violations[i];

        if (more->count && (!all->count || more->first_line < all->first_line))
            all->first_line = more->first_line;
        all->count += more->count;
    }
    parent->has_unread_key |= fork->has_unread_key;
    infer_report(&fork->inference, parent->file.binding);
    return currencies_merge(&parent->currencies, &fork->currencies);
}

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
static void mark_deletes(struct cleaner *cleaner, struct selection *selection)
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

/* Runs the kernels that may reject. `keyed` gets the rows that have a key, `live` those to store.
 */
static int check_rows(struct cleaner *cleaner, size_t from, size_t to, struct selection *keyed,
                      struct selection *live)
{
    const struct binding *binding = cleaner->file.binding;
    const struct query *query = &binding->schema->query;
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
    sort_key_add_key(cleaner, live);
    *keyed = *live;
    if (cleaner->batch->has_faults || query->where)
        drop_rejected(cleaner, live);
    sort_key_add_sequence(cleaner, live);
    if (binding->marker != NO_FIELD || query->delete_when)
        mark_deletes(cleaner, live);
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
    if (cleaner->file.binding->schema->query.expectation_count)
        expectations_count(cleaner, &live);
    infer_rows(&cleaner->inference, cleaner->columns, &live);
    err = emit_rows(cleaner, &keyed);
    return err ? err : pass_on_rejects(cleaner, from, to);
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
