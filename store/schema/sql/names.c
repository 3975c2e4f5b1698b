#include "schema/sql/names.h"

#include "base/suggest.h"
#include "schema/sql/build.h"
#include "schema/sql/emit.h"

static const struct declared_column *find_typed(const struct parser *parser, const char *name)
{
    const size_t place = name_index_find(&parser->columns, slice_of(name));
    const struct declared_column *column =
        place < parser->schema->column_count ? &parser->schema->columns[place] : NULL;

    return column && name_index_find_exact(&parser->untyped, slice_of(column->name)) == NAME_UNKNOWN
               ? column
               : NULL;
}

/* A declared type is that of the file's column too, unless SELECT gives the column something else.
 */
static const struct declared_column *find_input_column(const struct checker *checker,
                                                       const char *name)
{
    const size_t item = name_index_find(&checker->items, slice_of(name));

    if (item < checker->parser->schema->query.item_count) {
        const struct syntax_node *syntax = syntax_at(checker->parser, checker->item_syntax[item]);

        if (syntax->op != OP_INPUT || !name_matches_loosely(slice_of(syntax->text), slice_of(name)))
            return NULL;
    }
    return find_typed(checker->parser, name);
}

static struct type system_type(struct parser *parser, char *name)
{
    static const enum type_kind kinds[] = {
        [SYSTEM_COMMIT_TIME] = TYPE_TIMESTAMP, [SYSTEM_EVENT_DATE] = TYPE_DATE,
        [SYSTEM_FILE_NAME] = TYPE_TEXT,        [SYSTEM_ROW_NUMBER] = TYPE_BIGINT,
        [SYSTEM_OCCURRENCE] = TYPE_BIGINT,
    };

    return (struct type){parser_resolve_system(parser, name) ? kinds[system_column_of(name)]
                                                             : TYPE_TEXT};
}

uint32_t name_emit_input(struct checker *checker, const struct syntax_node *name)
{
    struct parser *parser = checker->parser;
    struct query *query = &parser->schema->query;
    const struct declared_column *column = find_input_column(checker, name->text);
    char *spelling = column ? column->name : name->text;
    struct expr_node node = {OP_INPUT, column ? column->type : system_type(parser, spelling),
                             .empty_is_null = checker->clause == CLAUSE_EXPECT,
                             .is_optional = checker->is_optional};
    size_t input = name_index_find(&checker->inputs, slice_of(spelling));

    if (input >= query->input_count) {
        input = query->input_count;
        if (input == COLUMNS_MAX)
            parser_refuse(parser, name->source.data, "expressions can read at most %d columns",
                          COLUMNS_MAX);
        if (parser_make_room(parser, &query->inputs, input, sizeof spelling) &&
            parser_check(parser, name_index_add(&checker->inputs, slice_of(spelling), input)))
            query->inputs[query->input_count++] = spelling;
    }
    node.index = (uint32_t)input;
    /* For the column's FORMAT and NULL IF. */
    node.text = column ? column->name : NULL;
    return emit_node(parser, node, name->source, NULL, 0);
}

static uint32_t find_count(struct parser *parser, const struct syntax_node *name)
{
    struct suggestion near = {.word = slice_of(name->text)};
    struct slice rest = slice_of(BATCH_COUNTS);

    for (uint32_t measure = MEASURE_ROWS_BEFORE; rest.size; measure++) {
        const struct slice count = slice_take_item(&rest, '|');

        if (slice_equal_any_case(count, near.word))
            return measure;
        suggestion_consider_name(&near, count);
    }
    parser_refuse(parser, name->source.data,
                  "HOLD WHEN sees the counts of audit.csv, rows_before, changed(c) and emptied(c), "
                  "and not %s%s%s%s",
                  slice_escape(near.word).string, near.best.size ? "; did you mean " : "",
                  slice_escape(near.best).string, near.best.size ? "?" : "");
    return 0;
}

uint32_t name_emit_measure(struct checker *checker, const struct syntax_node *syntax)
{
    struct parser *parser = checker->parser;
    const struct expr_node node = {OP_MEASURE,
                                   {TYPE_BIGINT},
                                   .index = syntax->op == OP_MEASURE ? syntax->index
                                                                     : find_count(parser, syntax),
                                   .text = syntax->text};

    if (checker->clause != CLAUSE_HOLD)
        parser_refuse(parser, syntax->source.data,
                      "this counts a whole batch, so only HOLD WHEN can use it");
    if (syntax->op == OP_MEASURE && name_list_has(&parser->schema->key, slice_of(syntax->text)))
        parser_refuse(parser, syntax->source.data,
                      "a key never changes; count inserted or deleted instead");
    return emit_node(parser, node, syntax->source, NULL, 0);
}

struct type name_item_type(const struct checker *checker, size_t item)
{
    const struct select_item *selected = &checker->parser->schema->query.items[item];
    const struct declared_column *column = find_typed(checker->parser, selected->name);

    return column ? column->type : emitted_at(checker->parser, selected->root)->type;
}

bool name_is_untyped(const struct checker *checker, const struct expr_node *node)
{
    const struct query *query = &checker->parser->schema->query;

    if (node->op == OP_OUTPUT && !find_typed(checker->parser, query->items[node->index].name))
        node = emitted_at(checker->parser, query->items[node->index].root);
    return node->op == OP_INPUT && node->type.kind == TYPE_TEXT && !node->text &&
           !system_column_of(query->inputs[node->index]);
}
