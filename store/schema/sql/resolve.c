#include "schema/sql/resolve.h"

#include <errno.h>

#include "base/memory.h"
#include "base/suggest.h"
#include "schema/sql/check.h"
#include "schema/sql/emit.h"

/* Text fits any type, and anything fits text. */
static void check_fits_column(struct parser *parser, const struct select_item *item)
{
    const struct declared_column *column = schema_column(parser->schema, item->name);
    const struct expr_node *root = emitted_at(parser, item->root);

    if (name_list_has(&parser->schema->key, slice_of(item->name)) ||
        name_list_has(&parser->schema->sequence, slice_of(item->name)))
        emit_mark_as_value(parser, item->root, (struct type){TYPE_TEXT});
    if (!column || column->type.kind == TYPE_TEXT)
        return;
    emit_mark_as_value(parser, item->root, column->type);
    if (root->op == OP_CONSTANT && !column->date_format && root->type.kind == TYPE_TEXT &&
        root->text[0])
        emit_as(parser, item->root,
                type_is_number(column->type) ? TYPE_DECIMAL : column->type.kind);
    else if (root->type.kind != TYPE_TEXT &&
             strcmp(emit_describe(root->type), emit_describe(column->type)) != 0 &&
             !(type_has_date(root->type) && type_has_date(column->type)) &&
             !(type_is_number(root->type) && column->date_format))
        emit_refuse_type(parser, item->root,
                         "its column is declared otherwise; CAST it, or change the column's type");
}

static void check_items(struct checker *checker)
{
    struct parser *parser = checker->parser;
    struct query *query = &parser->schema->query;

    for (size_t i = 0; i < query->item_count; i++) {
        const char *name = query->items[i].name;

        if (name_index_find_exact(&checker->items, slice_of(name)) != NAME_UNKNOWN ||
            system_column_of(name))
            parser_refuse(parser, schema_builder_origin(name),
                          "SELECT cannot give %s%s; use another name", name_escape(name).string,
                          system_column_of(name) ? "" : " twice");
        parser_check(parser, name_index_add(&checker->items, slice_of(name), i));
    }
    for (size_t i = 0; i < query->item_count && !parser->status; i++) {
        query->items[i].root = check_expression(checker, query->items[i].root);
        check_fits_column(parser, &query->items[i]);
    }
}

static void check_condition(struct checker *checker, enum clause clause, uint32_t *root)
{
    struct schema *schema = checker->parser->schema;
    struct expr_program *program = &schema->query.program;
    const size_t first = program->node_count;

    checker->clause = clause;
    if (*root)
        *root = emit_as(checker->parser, check_expression(checker, *root), TYPE_BOOLEAN);

    /* As in the simple tests: a dump's \N in deleted_at must not delete its row. */
    for (size_t i = first; clause == CLAUSE_DELETE && i < program->node_count; i++) {
        program->nodes[i].heeds_null_text = true;
        /* There an empty field gives no value, so `state <> 'active'` is not known of it. */
        program->nodes[i].empty_is_null = schema->partial && !schema->keep;
    }
}

static void require_selected(struct parser *parser, const char *name, const char *role)
{
    const struct query *query = &parser->schema->query;
    struct suggestion near = {.word = slice_of(name)};

    if (!query->omits_others || system_column_of(name) || query_item(query, name))
        return;
    for (size_t i = 0; i < query->item_count; i++)
        suggestion_consider_name(&near, slice_of(query->items[i].name));
    parser_refuse(parser, schema_builder_origin(name),
                  "%s is %s, and SELECT does not give it; %s%s%s", name_escape(name).string, role,
                  near.best.size ? "did you mean " : "add it", slice_escape(near.best).string,
                  near.best.size ? "?" : "");
}

static void check_key_part(struct parser *parser, const char *name)
{
    const struct query *query = &parser->schema->query;
    const struct select_item *item = query_item(query, name);

    require_selected(parser, name, "in the key");
    for (const struct expr_node *input = NULL;
         item && (input = query_next_input(query, item->root, input));)
        if (system_column_of(query->inputs[input->index]) &&
            system_column_of(query->inputs[input->index]) != SYSTEM_OCCURRENCE)
            parser_refuse(parser, schema_source_of(parser->schema, input).data,
                          "%s comes from the delivery and not from the row, so it cannot be a key; "
                          "use the files' columns",
                          query->inputs[input->index]);
}

static void check_roles(struct parser *parser)
{
    const struct schema *schema = parser->schema;
    const struct select_item *soft = query_item(&schema->query, schema->soft_delete);

    for (size_t i = 0; i < schema->key.count; i++)
        check_key_part(parser, schema->key.items[i]);
    for (size_t i = 0; i < schema->sequence.count; i++)
        if (schema_column(schema, schema->sequence.items[i]) && !schema->reading.layout_count)
            require_selected(parser, schema->sequence.items[i], "in the sequence");
    for (size_t i = 0; i < schema->partitioning.count; i++)
        if (!schema->soft_delete || strcmp(schema->soft_delete, schema->partitioning.items[i]) != 0)
            require_selected(parser, schema->partitioning.items[i], "in PARTITIONED BY");
    for (size_t i = 0; i < schema->snapshot_by.count; i++)
        require_selected(parser, schema->snapshot_by.items[i], "in snapshot_by");
    if (soft)
        parser_refuse(parser, schema_builder_origin(soft->name),
                      "soft_delete sets this column; leave it out of SELECT");
    if (parser->select && schema->mapping_count)
        parser_refuse(parser, schema_builder_origin(schema->mappings[0].source),
                      "with SELECT there is no list to map; write this in SELECT, with AS");
    if (schema->query.delete_when && !schema->key.count)
        parser_refuse(
            parser, schema_source_of(schema, emitted_at(parser, schema->query.delete_when)).data,
            "DELETE WHEN needs a key, and a table without one only appends; add PRIMARY KEY, or "
            "leave the rows out with WHERE");
}

/* The layout lists all that a file can have. */
static void check_layout(struct parser *parser)
{
    struct schema *schema = parser->schema;
    const struct query *query = &schema->query;

    for (size_t i = 0; i < query->input_count; i++) {
        struct suggestion near = {.word = slice_of(query->inputs[i])};
        bool is_known =
            system_column_of(query->inputs[i]) || schema_column(schema, query->inputs[i]);

        for (size_t field = 0; field < schema->reading.layout_count && !is_known; field++) {
            is_known =
                name_matches_loosely(slice_of(schema->reading.layout[field].name), near.word);
            suggestion_consider_name(&near, slice_of(schema->reading.layout[field].name));
        }
        if (!is_known)
            parser_refuse(parser, schema_builder_origin(query->inputs[i]),
                          "the record has no field %s%s%s%s", slice_escape(near.word).string,
                          near.best.size ? "; did you mean " : "", slice_escape(near.best).string,
                          near.best.size ? "?" : "");
    }
    for (size_t i = 0; query->omits_others && i < schema->reading.layout_count; i++) {
        const size_t place =
            name_index_find(&parser->columns, slice_of(schema->reading.layout[i].name));

        if (place < schema->column_count && !query_item(query, schema->columns[place].name))
            schema->columns[place].is_only_input = true;
    }
}

void query_resolve(struct parser *parser)
{
    struct query *query = &parser->schema->query;
    uint32_t *item_syntax = memory_zeroed(query->item_count, sizeof *item_syntax);
    struct checker checker = {parser, CLAUSE_SELECT, item_syntax};

    if (!item_syntax) {
        parser_check(parser, ENOMEM);
    } else if (parser->syntax.count > 1 && emit_start(parser)) {
        for (size_t i = 0; i < query->item_count; i++)
            item_syntax[i] = query->items[i].root;
        check_items(&checker);
        check_condition(&checker, CLAUSE_SELECT, &query->where);
        check_condition(&checker, CLAUSE_DELETE, &query->delete_when);
        for (size_t i = 0; i < query->expectation_count; i++)
            check_condition(&checker, CLAUSE_EXPECT, &query->expectations[i].root);
        for (size_t i = 0; i < query->hold_count; i++)
            check_condition(&checker, CLAUSE_HOLD, &query->holds[i]);
        if (query->omits_others && parser->schema->new_columns == NEW_COLUMNS_ADD)
            parser->schema->new_columns = NEW_COLUMNS_IGNORE;
        if (!parser->status)
            check_roles(parser);
        if (!parser->status && parser->schema->reading.layout_count)
            check_layout(parser);
    }
    name_index_release(&checker.items);
    name_index_release(&checker.inputs);
    memory_free(item_syntax);
}
