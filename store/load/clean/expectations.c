/* The kernel that holds rows to the rules of EXPECT. */
#include "load/clean/expressions.h"
#include <inttypes.h>

void expectations_check(struct cleaner *cleaner, struct selection *selection)
{
    const struct query *query = &cleaner->file.binding->schema->query;
    uint64_t rows = selection_bits(selection);

    for (size_t i = 0; i < query->expectation_count; i++) {
        const struct expectation *rule = &query->expectations[i];
        uint64_t unknown;
        const uint64_t met = evaluator_test(&cleaner->evaluator, rule->root, rows, &unknown);

        expressions_reject_failed(cleaner, rule->root, rows, NULL);
        rows &= ~cleaner->evaluator.failed;

        const uint64_t broken = rows & ~met & ~unknown;
        cleaner->violations[i].in_hand = broken;
        FOR_EACH_ROW (row, rule->action == VIOLATION_REJECT ? broken : 0) {
            expressions_reject_unexpected(cleaner, rule->root, row);
            rows &= ~row_bit(row);
        }
    }
    selection_set_bits(selection, rows);
}

void expectations_count(struct cleaner *cleaner, const struct selection *kept)
{
    const uint64_t rows = selection_bits(kept);

    for (size_t i = 0; i < cleaner->file.binding->schema->query.expectation_count; i++) {
        struct violations *violations = &cleaner->violations[i];

        FOR_EACH_ROW (row, violations->in_hand & rows)
            if (violations->count++ == 0)
                *violations = (struct violations){1, cleaner_place(cleaner, row),
                                                  cleaner->batch->records[row].line,
                                                  cleaner->file.part, violations->in_hand};
    }
}

void expectations_describe(const struct cleaner *cleaner, size_t rule, struct buffer *out)
{
    const struct schema *schema = cleaner->file.binding->schema;
    const struct violations *violations = &cleaner->violations[rule];
    const bool is_one = violations->count == 1;

    buffer_printf(out, "%" PRIu64 " %s EXPECT ", violations->count,
                  is_one ? "row breaks" : "rows break");
    schema_add_expression(schema, schema->query.expectations[rule].root, out);
    buffer_printf(out, ", %sat line %" PRIu64, is_one ? "" : "the first ", violations->first_line);
    if (violations->first_part)
        buffer_printf(out, " of %s", slice_escape(slice_of(violations->first_part)).string);
}
