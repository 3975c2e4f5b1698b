/* The kernel that finds the rows for which DELETE WHEN holds. */
#include "load/clean/cells.h"
#include "load/clean/expressions.h"
#include "load/clean/field.h"

/* Reads the delete column's field. Returns false if it is not a valid delete marker. */
static NOINLINE bool read_marker(const struct binding *binding, struct slice field, bool *is_delete)
{
    const struct schema *schema = binding->schema;
    struct slice value = slice_trim(field);
    bool flag;

    *is_delete = false;
    if (field_is_strictly_null(schema, value) ||
        field_is_own_null_word(binding->bound[binding->marker].null_words, value))
        return true;
    if (schema->delete_test == DELETE_IF_NOT_NULL) {
        *is_delete = true;
    } else if (schema->delete_test == DELETE_IF_ONE_OF) {
        for (size_t i = 0; i < schema->delete_values.count; i++)
            *is_delete |= slice_equal_any_case(value, slice_of(schema->delete_values.items[i]));
    } else if (value_read_flag(value, &flag)) {
        *is_delete = flag == (schema->delete_test == DELETE_IF_TRUE);
    } else {
        return false;
    }
    return true;
}

/* For the forms of enum delete_test. */
static uint64_t read_markers(struct cleaner *cleaner, uint64_t rows, bool is_trial)
{
    const struct binding *binding = cleaner->file.binding;
    const struct operand marker = cleaner_operand(cleaner, binding->marker);
    const struct slice *texts = marker.fields ? marker.fields : marker.values;
    const bool zero_is_no = binding->schema->delete_test == DELETE_IF_TRUE;
    uint64_t deletes = 0;

    if (marker.bound->expression) {
        evaluator_compute(&cleaner->evaluator, marker.bound->expression, rows, marker.values);
        expressions_reject_failed(cleaner, marker.bound->expression, is_trial ? 0 : rows,
                                  marker.bound);
    } else if (!marker.fields) {
        return 0;
    }
    FOR_EACH_ROW (row, rows) {
        bool is_delete = false;

        if (zero_is_no && texts[row].size == 1 && texts[row].data[0] == '0')
            continue;
        if (!read_marker(binding, texts[row], &is_delete) && !is_trial)
            cleaner_reject(
                cleaner, row, "bad_value", slice_of(binding->schema->delete_column),
                slice_trim(texts[row]),
                "is not a delete marker; write 1, true, t, yes, y or 0, false, f, no, n");
        deletes |= (uint64_t)is_delete << row;
    }
    return deletes;
}

/*
 * A condition that reads a column which the file lacks deletes nothing, or `qty IS NULL` would
 * delete every row. In JSON, though, a key that is absent is a null.
 */
static uint64_t test_condition(struct cleaner *cleaner, uint32_t root, uint64_t rows, bool is_trial)
{
    const struct binding *binding = cleaner->file.binding;
    uint64_t unknown;

    if (binding->header->format != FORMAT_JSONL && binding_find_lacking(binding, root, false))
        return 0;
    FOR_EACH_ROW (row, binding->schema->keep ? rows : 0)
        if (cells_lack_input(cleaner, row, root))
            rows &= ~row_bit(row);

    const uint64_t deletes = evaluator_test(&cleaner->evaluator, root, rows, &unknown);
    expressions_reject_failed(cleaner, root, is_trial ? 0 : rows, NULL);
    return deletes;
}

uint64_t deletes_find(struct cleaner *cleaner, uint64_t rows, bool is_trial)
{
    const struct binding *binding = cleaner->file.binding;
    const struct query *query = &binding->schema->query;
    uint64_t deletes = 0;

    if (binding->marker != NO_FIELD)
        return read_markers(cleaner, rows, is_trial);
    if (!query->delete_when)
        return 0;

    const struct expr_node *root = &query->program.nodes[query->delete_when];
    if (root->op != OP_OR)
        return test_condition(cleaner, query->delete_when, rows, is_trial);
    for (size_t i = 0; i < root->argument_count; i++) {
        cleaner->evaluator.failed = 0;
        deletes |=
            test_condition(cleaner, query->program.arguments[root->arguments + i], rows, is_trial);
        rows &= ~deletes & ~cleaner->evaluator.failed;
    }
    return deletes;
}
