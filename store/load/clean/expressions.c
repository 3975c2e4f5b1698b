#include "load/clean/expressions.h"

#include <assert.h>
#include <errno.h>

#include "base/memory.h"
#include "expr/cast.h"
#include "load/clean/field.h"
#include "load/clean/read_value.h"
#include "value/number.h"

static_assert((int)RECORD_BATCH_ROWS <= (int)EXPR_ROWS, "a set of rows is one word");

enum {
    VALUES_SHOWN_MAX = 8
};

/* Like read_value, with the result in memory that lasts for the batch. */
static const char *read_to_keep(struct cleaner *cleaner, size_t row, struct value_target target,
                                struct slice text, struct slice *value)
{
    char scratch[VALUE_MAX];
    const char *cause = read_value(cleaner, row, target, text, scratch, value);

    if (cause || (uintptr_t)value->data - (uintptr_t)scratch >= sizeof scratch)
        return cause;

    char *kept = expr_arena_take(&cleaner->evaluator.arena, value->size);
    if (!kept)
        return EXPR_TOO_MUCH;
    value->data = memcpy(kept, value->data, value->size);
    return NULL;
}

/* An input's text, which is empty if it means no value. */
static struct slice take_input(struct cleaner *cleaner, size_t row,
                               const struct bound_column *input, enum type_kind kind)
{
    const struct schema *schema = cleaner->file.binding->schema;

    if (input->field == NO_FIELD)
        return input->system ? read_system_value(cleaner, row, input->system, kind) : input->fixed;

    const struct slice raw = record_batch_column(cleaner->batch, input->field)[row];
    const struct slice trimmed = slice_trim(raw);
    const bool is_strict = kind != TYPE_TEXT || input->is_key;
    if (!raw.size ||
        (is_strict ? field_is_strictly_null(schema, trimmed)
                   : field_is_null_word(schema, trimmed)) ||
        field_is_own_null_word(input->null_words, trimmed))
        return slice_of("");
    return is_strict || schema->trim ? trimmed : raw;
}

static void read_typed(struct cleaner *cleaner, size_t row, const struct expr_node *node,
                       struct value_target target, struct slice *value)
{
    const struct slice text = *value;
    const char *cause = read_to_keep(cleaner, row, target, text, value);

    if (cause)
        evaluator_fail(&cleaner->evaluator, row, (struct expr_fault){node, cause, text});
}

static NOINLINE void read_any_input(struct cleaner *cleaner, size_t row,
                                    const struct expr_node *node, struct slice *value)
{
    const struct bound_column *input = binding_input(cleaner->file.binding, node);
    const bool is_typed =
        input->field == NO_FIELD || field_is_typed(cleaner->batch, input->field, row);

    *value = take_input(cleaner, row, input, node->type.kind);
    if (cleaner->reads_empty || !value->size ||
        (node->heeds_null_text && value_is_null_text(slice_trim(*value))))
        *value = slice_of("");
    else if (node->type.kind != TYPE_TEXT)
        read_typed(cleaner, row, node, (struct value_target){input, node->type, is_typed}, value);
    else if (node->takes_decimal_mark && is_typed && input->field != NO_FIELD &&
             !expr_put_decimal_mark(&cleaner->evaluator.arena, cleaner->evaluator.options, value))
        evaluator_fail(&cleaner->evaluator, row, (struct expr_fault){node, EXPR_TOO_MUCH});
}

/* Whether a value is in its stored spelling already, as most are. False if that is not sure. */
static ALWAYS_INLINE bool is_as_stored(const struct schema *schema, struct type type,
                                       struct slice text)
{
    char scratch[VALUE_MAX];
    struct slice clean;

    if (type.kind == TYPE_TEXT || (type.kind == TYPE_BIGINT && number_is_natural(text)))
        return true;
    return !value_clean(type, &schema->values, text, scratch, &clean) && clean.data == text.data &&
           clean.size == text.size;
}

static void read_input(struct cleaner *cleaner, const struct expr_node *node, uint64_t rows,
                       struct vector *out)
{
    const struct schema *schema = cleaner->file.binding->schema;
    const struct bound_column *input = binding_input(cleaner->file.binding, node);
    const bool is_plain = input->field != NO_FIELD && !input->null_words && !input->date_format &&
                          !schema->null_words.count && !cleaner->heeds_types &&
                          !cleaner->reads_empty;
    const struct slice *fields =
        is_plain ? record_batch_column(cleaner->batch, input->field) : NULL;

    FOR_EACH_ROW (row, rows) {
        if (fields && field_is_trimmed(fields[row]) &&
            is_as_stored(schema, node->type, fields[row]))
            out->values[row].text = fields[row];
        else
            read_any_input(cleaner, row, node, &out->values[row].text);
    }
}

static void read_output(struct cleaner *cleaner, const struct expr_node *node, uint64_t rows,
                        struct vector *out)
{
    const size_t index = cleaner->item_columns[node->index];
    const struct bound_column *column = &cleaner->file.binding->bound[index];
    /* It is not, for instance, if the column keeps a type that an earlier definition gave it. */
    const bool is_spelled = node->type.kind == TYPE_TEXT || node->type.kind == column->type.kind ||
                            (column->expression && column->type.kind == TYPE_TEXT);

    FOR_EACH_ROW (row, rows) {
        struct slice *value = &out->values[row].text;

        *value = cleaner->columns[index][row];
        if (value->size && !is_spelled)
            read_typed(cleaner, row, node, (struct value_target){column, node->type, true}, value);
    }
}

static void read_column(void *cleaner, const struct expr_node *node, uint64_t rows,
                        struct vector *out)
{
    (node->op == OP_INPUT ? read_input : read_output)(cleaner, node, rows, out);
}

static bool has_key(void *context, const struct call *call, size_t row)
{
    struct cleaner *cleaner = context;
    bool has = false;

    if (!cleaner->lookup_error && !cleaner->reads_empty)
        cleaner->lookup_error =
            lookups_ask(cleaner->file.lookups, &cleaner->lookup_finders[call->node->index], call,
                        cleaner_place(cleaner, row), &has);
    return has;
}

int expressions_start(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->file.binding;
    const struct query *query = &binding->schema->query;

    if (!query->program.node_count)
        return 0;
    cleaner->item_columns = memory_zeroed(query->item_count, sizeof *cleaner->item_columns);
    cleaner->violations = memory_zeroed(query->expectation_count, sizeof *cleaner->violations);
    cleaner->lookup_finders = memory_zeroed(query->lookup_count, sizeof *cleaner->lookup_finders);
    if (!cleaner->item_columns || !cleaner->violations || !cleaner->lookup_finders)
        return ENOMEM;
    for (size_t i = 0; i < binding->bound_count; i++)
        if (binding->bound[i].item && !binding->bound[i].is_input)
            cleaner->item_columns[binding->bound[i].item - 1] = i;
    return evaluator_start(&cleaner->evaluator, &query->program, &binding->schema->values,
                           (struct expr_host){read_column, has_key, cleaner});
}

void expressions_release(struct cleaner *cleaner)
{
    for (size_t i = 0;
         cleaner->lookup_finders && i < cleaner->file.binding->schema->query.lookup_count; i++)
        finder_release(&cleaner->lookup_finders[i]);
    evaluator_release(&cleaner->evaluator);
    memory_free(cleaner->item_columns);
    memory_free(cleaner->violations);
    memory_free(cleaner->lookup_finders);
}

uint64_t expressions_find_empty(struct cleaner *cleaner, uint32_t root, uint64_t rows)
{
    const struct binding *binding = cleaner->file.binding;
    uint64_t found = 0;

    for (const struct expr_node *node = NULL;
         rows && (node = query_next_input(&binding->schema->query, root, node));)
        FOR_EACH_ROW (row, rows & ~found)
            if (!slice_trim(take_input(cleaner, row, binding_input(binding, node), node->type.kind))
                     .size)
                found |= row_bit(row);
    return found;
}

/* The bound column that a node reads, or NULL if it reads none. */
static const struct bound_column *find_column(const struct cleaner *cleaner,
                                              const struct expr_node *node)
{
    const struct binding *binding = cleaner->file.binding;

    if (node->op == OP_OUTPUT)
        return &binding->bound[cleaner->item_columns[node->index]];
    return node->op == OP_INPUT ? binding_input(binding, node) : NULL;
}

/* Lists the first few columns that an expression reads, each once. */
static size_t list_columns(const struct cleaner *cleaner, uint32_t root,
                           const struct bound_column *columns[static VALUES_SHOWN_MAX])
{
    const struct expr_node *nodes = cleaner->file.binding->schema->query.program.nodes;
    size_t count = 0;

    for (size_t i = nodes[root].first; i <= root && count < VALUES_SHOWN_MAX; i++) {
        const struct bound_column *column = find_column(cleaner, &nodes[i]);

        for (size_t listed = 0; listed < count; listed++)
            if (columns[listed] == column)
                column = NULL;
        if (column)
            columns[count++] = column;
    }
    return count;
}

/*
 * Rejects a row, with `text` and then the values that the expression reads as the message. It
 * releases `text`. If `column` is NULL, the reject names the first of those.
 */
static void reject_with_values(struct cleaner *cleaner, size_t row, uint32_t root,
                               const char *error, const struct bound_column *column,
                               struct buffer *text)
{
    const struct bound_column *columns[VALUES_SHOWN_MAX] = {column};
    const size_t count = list_columns(cleaner, root, columns);

    for (size_t i = 0; i < count; i++) {
        const struct slice value =
            columns[i]->is_input ? take_input(cleaner, row, columns[i], TYPE_TEXT)
                                 : cleaner->columns[columns[i] - cleaner->file.binding->bound][row];

        buffer_printf(text, value.size ? "%s%s is \"%s\"" : "%s%s is empty%s", i ? ", " : " (",
                      slice_escape(columns[i]->name).string, slice_escape(value).string);
    }
    buffer_add_string(text, count ? ")" : "");
    column = column ? column : columns[0];
    cleaner_reject(cleaner, row, error, column ? column->name : (struct slice){0},
                   (struct slice){0}, buffer_string(text));
    cleaner->extras[row].message.failed |= text->failed;
    buffer_release(text);
}

void expressions_reject_failed(struct cleaner *cleaner, uint32_t root, uint64_t rows,
                               const struct bound_column *column)
{
    FOR_EACH_ROW (row, rows & cleaner->evaluator.failed) {
        const struct expr_fault *fault = &cleaner->evaluator.faults[row];
        struct buffer text = {0};

        buffer_add_string(&text, "cannot compute ");
        schema_add_expression(cleaner->file.binding->schema, root, &text);
        buffer_add_string(&text, ": ");
        if (fault->value.size)
            buffer_printf(&text, "\"%s\" ", slice_escape(fault->value).string);
        buffer_add_string(&text, fault->cause);
        reject_with_values(cleaner, row, root, "bad_value",
                           column ? column : find_column(cleaner, fault->node), &text);
    }
}

void expressions_reject_unexpected(struct cleaner *cleaner, uint32_t root, size_t row)
{
    struct buffer text = {0};

    buffer_add_string(&text, "the row breaks EXPECT ");
    schema_add_expression(cleaner->file.binding->schema, root, &text);
    reject_with_values(cleaner, row, root, "expect", NULL, &text);
}

/* Makes a result a value of its column. The table's own null words and `trim` are for fields. */
static ALWAYS_INLINE bool fit_result(struct cleaner *cleaner, size_t row,
                                     const struct operand *operand)
{
    const struct bound_column *column = operand->bound;
    const struct schema *schema = cleaner->file.binding->schema;
    const bool is_typed = schema->query.program.nodes[column->expression].type.kind != TYPE_TEXT;
    const bool is_strict = column->type.kind != TYPE_TEXT || column->is_key || column->is_sequence;
    struct slice *value = &operand->values[row];
    const struct slice text = slice_trim(*value);

    if ((is_strict && value_is_null_text(text)) || field_is_own_null_word(column->null_words, text))
        value->size = 0;
    else if (is_strict)
        *value = text;
    if (!value->size || column->type.kind == TYPE_TEXT)
        return true;

    const char *cause = read_to_keep(
        cleaner, row, (struct value_target){column, column->type, is_typed}, text, value);
    if (!cause)
        return true;

    struct buffer message = {0};
    schema_add_expression(schema, column->expression, &message);
    buffer_printf(&message, " gives \"%s\", which %s", slice_escape(text).string, cause);
    reject_with_values(cleaner, row, column->expression, cleaner_error_for(column), column,
                       &message);
    return false;
}

void expressions_compute(struct cleaner *cleaner, struct selection *selection, size_t index)
{
    const struct operand operand = cleaner_operand(cleaner, index);
    const struct bound_column *column = operand.bound;
    const uint64_t rows = selection_bits(selection);

    evaluator_compute(&cleaner->evaluator, column->expression, rows, operand.values);
    if (cleaner->evaluator.failed) {
        selection_set_bits(selection, rows & ~cleaner->evaluator.failed);
        expressions_reject_failed(cleaner, column->expression, rows, column);
    }
    if (column->type.kind != TYPE_TEXT || column->is_key || column->is_sequence ||
        column->null_words)
        cleaner_filter(cleaner, selection, fit_result, operand);
}
