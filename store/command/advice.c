#include "command/advice.h"

#include "load/guards/hold_when.h"
#include "value/detect.h"

static bool is_shift_jis(const char *encoding)
{
    return name_matches_loosely(slice_of(encoding), slice_of("shift_jis")) ||
           name_matches_loosely(slice_of(encoding), slice_of("sjis"));
}

static enum collation collation_of(const struct column_set *columns, const char *name)
{
    size_t at = name_index_find_exact(&columns->names, slice_of(name));

    return at == NAME_UNKNOWN ? COLLATION_BYTES : columns->items[at].collation;
}

static void explain_collations(struct table_txn *txn)
{
    const struct schema *schema = txn->definition->schema;

    for (size_t i = 0; i < schema->sequence.count; i++) {
        const char *name = schema->sequence.items[i];
        const struct declared_column *declared = definition_column(txn->definition, name);

        if (declared && declared->type.kind == TYPE_TEXT &&
            !collation_has_order(collation_of(txn->columns, name)))
            txn_note(txn, "the sequence \"%s\" compares as bytes, so 9 is newer than 10%s",
                     slice_escape(slice_of(name)).string,
                     collation_has_order(declared->collation)
                         ? "; a new table with FROM this one would compare it by value"
                         : "");
    }
    for (size_t i = 0; i < schema->key.count; i++) {
        const char *name = schema->key.items[i];
        const struct declared_column *declared = definition_column(txn->definition, name);

        if (declared && declared->collation == COLLATION_UUID &&
            collation_of(txn->columns, name) != COLLATION_UUID)
            txn_note(txn,
                     "the key \"%s\" compares as bytes, so letter case matters; a new table "
                     "with FROM this one would ignore it",
                     slice_escape(slice_of(name)).string);
    }
}

/* DELETE WHEN has wrapped its text in these. */
static const struct expr_node *find_operand(const struct expr_program *program,
                                            const struct expr_node *node, size_t place)
{
    node = expr_argument(program, node, place);
    while (node->op == OP_LOWER || node->op == OP_TRIM)
        node = expr_argument(program, node, 0);
    return node;
}

static const char *advise_on_operands(const struct expr_node *comparison,
                                      const struct expr_node *column,
                                      const struct expr_node *constant)
{
    const bool is_equality = comparison->op == OP_EQUAL || comparison->op == OP_NOT_EQUAL;

    if (constant->op == OP_NULL)
        return "is never true or false; write IS NULL or IS NOT NULL";
    if (constant->op != OP_CONSTANT || constant->type.kind != TYPE_TEXT)
        return NULL;
    if (is_equality && column->empty_is_null && !constant->text[0])
        return "is unknown for an empty value, which therefore passes; write IS NULL or IS NOT "
               "NULL";
    if (!is_equality && column->op == OP_INPUT && !column->text &&
        detect_shape(slice_of(constant->text)) > SHAPE_TEXT)
        return "compares text, in which 9 comes after 10 and empty comes first; declare the "
               "column's type, or write a number without quotes and a date as DATE '2026-03-05'";
    return NULL;
}

/* One note is enough to show the way. */
static void explain_comparisons(struct table_txn *txn)
{
    const struct schema *schema = txn->definition->schema;
    const struct expr_program *program = &schema->query.program;

    for (size_t i = 0; i < program->node_count; i++) {
        const struct expr_node *node = &program->nodes[i];

        for (size_t side = 0; node->op >= OP_EQUAL && node->op <= OP_NOT_GREATER && side < 2;
             side++) {
            const char *advice = advise_on_operands(node, find_operand(program, node, side),
                                                    find_operand(program, node, 1 - side));

            if (advice) {
                txn_note(txn, "%s %s", slice_escape(schema_source_of(schema, node)).string, advice);
                return;
            }
        }
    }
}

static void explain_select(struct table_txn *txn)
{
    const struct schema *schema = txn->definition->schema;
    const struct query *query = &schema->query;
    const struct select_item *marker = query_item(query, schema->delete_column);

    if (marker && query->program.nodes[marker->root].op == OP_INPUT)
        txn_note(txn,
                 "DELETE WHEN takes \"%s\" for a marker, which is not stored; to store it, write "
                 "a longer condition, as with OR false",
                 slice_escape(slice_of(marker->name)).string);
    for (size_t i = 0; query->omits_others && i < schema->column_count; i++) {
        const struct declared_column *column = &schema->columns[i];
        const struct slice name = slice_of(column->name);

        if (query_item(query, column->name) || column->is_only_input || column->default_value ||
            name_list_has(&schema->sequence, name) ||
            name_index_find_exact(&txn->columns->names, name) == NAME_UNKNOWN ||
            (schema->soft_delete && name_matches_loosely(slice_of(schema->soft_delete), name)))
            continue;
        txn_note(txn, "SELECT does not give the column \"%s\", so no file will fill it",
                 slice_escape(name).string);
        return;
    }
}

static void explain_holds(struct table_txn *txn)
{
    const struct schema *schema = txn->definition->schema;

    for (size_t i = 0;
         schema->snapshot && !schema_has_delete(schema) && i < schema->query.program.node_count;
         i++) {
        const struct expr_node *node = &schema->query.program.nodes[i];

        if (node->op == OP_MEASURE && node->index >= MEASURE_ROWS_BEFORE &&
            slice_equal_any_case(slice_of(node->text), slice_of("deleted")))
            txn_note(txn,
                     "the rows that a snapshot lacks count in snapshot_deletes, not in deleted");
    }
    if (txn->base->blocks)
        hold_when_note_unknown(txn);
}

void advice_add_notes(struct table_txn *txn)
{
    const struct schema *schema = txn->definition->schema;

    if (schema->unenforced)
        txn_note(txn, "%s", schema->unenforced);
    explain_collations(txn);
    explain_comparisons(txn);
    explain_select(txn);
    explain_holds(txn);
    if (schema->max_delete.is_set && !schema->snapshot)
        txn_note(txn, "max_delete_percent does nothing without load = 'snapshot'");
    if (is_shift_jis(schema->reading.encoding))
        txn_note(txn,
                 "%s reads a backslash as a yen sign; for files from Windows, or with \\N, use "
                 "encoding = 'cp932'",
                 schema->reading.encoding);
}
