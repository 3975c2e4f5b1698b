#include "load/guards/hold_when.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "expr/evaluator.h"
#include "review/summary.h"

struct measuring {
    const struct table_txn *txn;
    struct summary summary;
    char number[24];
};

static bool is_of_column(const struct expr_node *node)
{
    return node->op == OP_MEASURE && node->index < MEASURE_ROWS_BEFORE;
}

static size_t find_column(const struct table_txn *txn, const struct expr_node *node)
{
    return name_index_find(&txn->columns->names, slice_of(node->text));
}

static uint64_t measure(const struct measuring *measuring, const struct expr_node *node)
{
    const struct table_txn *txn = measuring->txn;
    const struct counts *of = &txn->batch.meta.counts;
    const uint64_t counts[] = {
        version_state(txn->base)->rows.rows,
        of->rows,
        of->inserted,
        of->updated,
        of->unchanged,
        of->deleted,
        of->delete_noops,
        of->late,
        of->duplicates,
        of->rejected,
        of->snapshot_deletes,
        of->table_rows,
    };

    if (!is_of_column(node))
        return counts[min(node->index - MEASURE_ROWS_BEFORE, COUNT_OF(counts) - 1)];
    if (find_column(txn, node) >= measuring->summary.count)
        return 0;

    const struct column_summary *column = &measuring->summary.columns[find_column(txn, node)];
    return node->index == MEASURE_CHANGED ? column->changed : column->counts[PATTERN_EMPTIED];
}

static void read_measure(void *context, const struct expr_node *node, uint64_t rows,
                         struct vector *out)
{
    struct measuring *measuring = context;

    (void)rows;
    snprintf(measuring->number, sizeof measuring->number, "%" PRIu64, measure(measuring, node));
    out->values[0].text = slice_of(measuring->number);
}

static void describe(const struct measuring *measuring, uint32_t root, struct buffer *out)
{
    const struct schema *schema = measuring->txn->definition->schema;
    const struct expr_node *nodes = schema->query.program.nodes;
    size_t shown = 0;

    buffer_add_string(out, "HOLD WHEN ");
    schema_add_expression(schema, root, out);
    for (size_t i = nodes[root].first; i <= root && shown < 8; i++)
        if (nodes[i].op == OP_MEASURE)
            buffer_printf(out, "%s%s is %" PRIu64, shown++ ? ", " : " (",
                          slice_escape(schema_source_of(schema, &nodes[i])).string,
                          measure(measuring, &nodes[i]));
    buffer_add_string(out, shown ? ")" : "");
}

static int summarize(struct measuring *measuring)
{
    const struct table_txn *txn = measuring->txn;
    const struct expr_program *program = &txn->definition->schema->query.program;
    struct planned_batch planned;
    bool is_needed = false;

    for (size_t i = 0; i < program->node_count; i++)
        is_needed |= is_of_column(&program->nodes[i]);
    if (!is_needed)
        return 0;
    planned_batch_init(&planned, txn->kv, txn->base, &txn->batch.meta, txn->definition,
                       txn->columns);

    const int err = summary_make(&measuring->summary, &planned, SUMMARY_COUNTS);
    planned_batch_release(&planned);
    return err;
}

/* A condition that cannot be computed holds the batch too: nobody knows that it is safe. */
int hold_when_check(struct table_txn *txn, struct buffer *trips)
{
    const struct schema *schema = txn->definition->schema;
    const struct query *query = &schema->query;
    struct measuring measuring = {txn};
    struct evaluator evaluator = {0};

    if (!query->hold_count)
        return 0;
    hold_when_note_unknown(txn);

    int err = summarize(&measuring);
    if (!err)
        err = evaluator_start(&evaluator, &query->program, &schema->values,
                              (struct expr_host){read_measure, NULL, &measuring});
    for (size_t i = 0; i < query->hold_count && !err; i++) {
        uint64_t unknown;

        expr_arena_reset(&evaluator.arena, EXPR_TEXT_MAX);
        if (evaluator_test(&evaluator, query->holds[i], 1, &unknown) || evaluator.failed)
            describe(&measuring, query->holds[i], buffer_start_clause(trips));
        if (evaluator.failed)
            buffer_printf(trips, " cannot be computed: %s", evaluator.faults[0].cause);
    }
    evaluator_release(&evaluator);
    summary_release(&measuring.summary);
    return err;
}

void hold_when_note_unknown(struct table_txn *txn)
{
    const struct expr_program *program = &txn->definition->schema->query.program;

    for (size_t i = 0; i < program->node_count; i++) {
        const struct expr_node *node = &program->nodes[i];

        if (is_of_column(node) && find_column(txn, node) >= txn->columns->count) {
            txn_note(txn, "HOLD WHEN counts the column \"%s\", which the table lacks",
                     slice_escape(slice_of(node->text)).string);
            return;
        }
    }
}
