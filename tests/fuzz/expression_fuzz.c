/*
 * The input is a definition, and then a NUL before each of some values. Its expressions must be
 * sound, give text in UTF-8, and give each row alone what they give it among others.
 */
#include <assert.h>

#include "base/utf8.h"
#include "expr/evaluator.h"
#include "expr/verify.h"
#include "schema/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    ROWS = 4
};

struct fields {
    struct evaluator evaluator;
    struct slice values[ROWS];
};

static void read_column(void *context, const struct expr_node *node, uint64_t rows,
                        struct vector *out)
{
    struct fields *fields = context;

    FOR_EACH_ROW (row, rows) {
        struct slice *value = &out->values[row].text;
        const struct slice text = *value = fields->values[(row + node->index) % ROWS];

        if (node->type.kind == TYPE_TEXT || !text.size)
            continue;

        char *scratch = expr_arena_take(&fields->evaluator.arena, VALUE_MAX);
        if (!scratch || value_clean(node->type, fields->evaluator.options, text, scratch, value))
            evaluator_fail(&fields->evaluator, row, (struct expr_fault){node, "is unreadable"});
    }
}

static bool has_key(void *context, const struct call *call, size_t row)
{
    (void)context;
    (void)row;
    return call->arguments[0].text.size % 2;
}

static void check_expression(struct evaluator *evaluator, uint32_t root)
{
    struct slice together[EXPR_ROWS];
    struct slice alone[EXPR_ROWS];

    expr_arena_reset(&evaluator->arena, 1 << 20);
    evaluator_compute(evaluator, root, row_bit(ROWS) - 1, together);

    const uint64_t failed = evaluator->failed;
    for (size_t row = 0; row < ROWS; row++) {
        evaluator_compute(evaluator, root, row_bit(row), alone);
        assert(utf8_prefix(together[row]) == together[row].size);
        assert(evaluator->arena.is_full || (evaluator->failed == (failed & row_bit(row)) &&
                                            slice_equal(alone[row], together[row])));
    }
}

static void check_query(const struct schema *schema, struct slice values)
{
    static struct fields fields;
    const struct query *query = &schema->query;

    assert(expr_program_is_sound(&query->program,
                                 (struct expr_bounds){query->input_count, query->item_count,
                                                      query->lookup_count, schema->text.size}));
    for (size_t row = 0; row < ROWS; row++) {
        const struct slice value = slice_take_item(&values, '\0');

        fields.values[row] = slice_trim((struct slice){value.data, utf8_prefix(value)});
    }

    const int error = evaluator_start(&fields.evaluator, &query->program, &schema->values,
                                      (struct expr_host){read_column, has_key, &fields});
    assert(!error);
    for (size_t i = 0; i < query->item_count; i++)
        check_expression(&fields.evaluator, query->items[i].root);
    for (size_t i = 0; i < query->expectation_count; i++)
        check_expression(&fields.evaluator, query->expectations[i].root);
    check_expression(&fields.evaluator, query->where);
    check_expression(&fields.evaluator, query->delete_when);
    evaluator_release(&fields.evaluator);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice rest = {(const char *)data, size};
    struct schema *schema = NULL;

    if (size && !schema_parse(&schema, slice_take_item(&rest, '\0')) &&
        schema->query.program.node_count)
        check_query(schema, rest);
    schema_destroy(schema);
    return 0;
}
