/* The kernel that leaves out the rows for which WHERE is not true. */
#include "load/clean/expressions.h"

/*
 * Whether WHERE can be trusted with a record whose fields may be in the wrong places. It can if it
 * reads only the first; or if it names what to leave out, as `status <> 'test'` does, since a field
 * that has moved is then unlikely to match.
 */
static bool survives_shifted_fields(struct cleaner *cleaner, size_t row)
{
    const struct binding *binding = cleaner->file.binding;
    const struct query *query = &binding->schema->query;
    bool reads_later_field = false;
    uint64_t unknown;

    for (const struct expr_node *node = NULL; (node = query_next_input(query, query->where, node));)
        reads_later_field |= binding_input(binding, node)->field != 0 &&
                             binding_input(binding, node)->field != NO_FIELD;
    if (!reads_later_field)
        return true;
    cleaner->reads_empty = true;

    const uint64_t kept = evaluator_test(&cleaner->evaluator, query->where, row_bit(row), &unknown);
    cleaner->reads_empty = false;
    return kept != 0;
}

/* Of the rows that WHERE is not true for, the malformed records for which that may be an accident.
 */
static uint64_t find_doubtful(struct cleaner *cleaner, uint64_t rows, uint64_t with_empty)
{
    const bool is_delimited = cleaner->file.binding->header->format == FORMAT_CSV;
    uint64_t doubtful = 0;

    FOR_EACH_ROW (row, cleaner->batch->has_faults ? rows : 0) {
        const struct record *record = &cleaner->batch->records[row];

        if (record->fault && (!record->ended || (with_empty & row_bit(row)) ||
                              (is_delimited && !survives_shifted_fields(cleaner, row))))
            doubtful |= row_bit(row);
    }
    return doubtful;
}

void where_filter(struct cleaner *cleaner, struct selection *selection)
{
    const struct binding *binding = cleaner->file.binding;
    const uint32_t root = binding->schema->query.where;
    const uint64_t rows = selection_bits(selection);
    uint64_t unknown;

    /* If JSON lacks one of the columns, a row that is left out fails the file: see read_once. */
    const bool is_lacking = binding_find_lacking(binding, root, false) != NULL;
    uint64_t others =
        rows & ~evaluator_test(&cleaner->evaluator, root, is_lacking ? 0 : rows, &unknown);
    if (!others)
        return;

    const uint64_t failed = cleaner->evaluator.failed;
    const uint64_t with_empty = expressions_find_empty(cleaner, root, others);
    others &= ~deletes_find(cleaner, with_empty, true);
    if (others & failed) {
        evaluator_test(&cleaner->evaluator, root, others & failed, &unknown);
        expressions_reject_failed(cleaner, root, others, NULL);
        others &= ~failed;
    }
    others &= ~find_doubtful(cleaner, others, with_empty);

    FOR_EACH_ROW (row, others)
        cleaner->rows[row].is_rejected = false;
    cleaner->left_out |= others;
    selection_set_bits(selection, rows & ~others);
}
