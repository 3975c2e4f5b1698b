/* Starting and ending cleaners, and passing what one has learned to another. */
#include "base/memory.h"
#include "load/clean/clean.h"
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
        typed += (binding->bound[i].type.kind != TYPE_TEXT) + binding->bound[i].is_retyped;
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
    buffer_release(&cleaner->region_name);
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

        const uint64_t count = all->count + more->count;

        if (more->count && (!all->count || more->first_place < all->first_place))
            *all = *more;
        all->count = count;
    }
    parent->has_unread_key |= fork->has_unread_key;
    infer_report(&fork->inference, parent->file.binding);
    return currencies_merge(&parent->currencies, &fork->currencies);
}

void cleaner_hand_over(struct cleaner *cleaner, struct cleaner_findings *findings)
{
    *findings = (struct cleaner_findings){cleaner->sequence_kinds, cleaner->highest,
                                          .violations = cleaner->violations,
                                          .has_unread_key = cleaner->has_unread_key};
    currencies_pack(&cleaner->currencies, &findings->currencies);
    cleaner->highest = (struct buffer){0};
    cleaner->violations = NULL;
    cleaner_release(cleaner);
    memset(cleaner, 0, sizeof *cleaner);
}

int cleaner_take_over(struct cleaner *cleaner, struct cleaner_findings *findings)
{
    const int err = buffer_status(&findings->currencies);

    currencies_unpack(&cleaner->currencies, buffer_slice(&findings->currencies));
    buffer_release(&findings->currencies);
    memory_free(cleaner->violations);
    cleaner->sequence_kinds = findings->sequence_kinds;
    cleaner->highest = findings->highest;
    cleaner->violations = findings->violations;
    cleaner->has_unread_key = findings->has_unread_key;
    *findings = (struct cleaner_findings){0};
    return err;
}

void cleaner_findings_release(struct cleaner_findings *findings)
{
    buffer_release(&findings->highest);
    buffer_release(&findings->currencies);
    memory_free(findings->violations);
}
