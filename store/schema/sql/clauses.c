#include "schema/sql/clauses.h"

#include "schema/sql/build.h"
#include "schema/sql/expression.h"

/* Returns false for a *. */
static bool take_item(struct parser *parser)
{
    struct query *query = &parser->schema->query;
    const char *start = parser_here(parser);

    if (parser_take(parser, "*")) {
        if (parser_at(parser, "EXCEPT|EXCLUDE"))
            parser_refuse(parser, parser_here(parser),
                          "* takes every column; to leave some out, list the others instead");
        return false;
    }

    struct select_item item = {.root = expression_take(parser)};
    const struct syntax_node *syntax = syntax_at(parser, item.root);
    if (parser_take(parser, "AS"))
        item.name = parser_take_name(parser, "the table's name for the column");
    else if (syntax->op == OP_INPUT && !system_column_of(syntax->text))
        item.name = parser_keep(parser, slice_of(syntax->text), start);
    else
        parser_refuse(parser, start, "this column needs a name; write AS and one after it");
    if (query->item_count == COLUMNS_MAX)
        parser_refuse(parser, start, "a table can have at most %d columns", COLUMNS_MAX);
    if (parser_make_room(parser, &query->items, query->item_count, sizeof item))
        query->items[query->item_count++] = item;
    return true;
}

void sql_take_select(struct parser *parser)
{
    bool omits_others = true;

    parser->select = parser_here(parser);
    if (parser_at(parser, "DISTINCT") && parser_peek(parser, 1).kind != TOKEN_SIGN)
        parser_refuse(parser, parser->select,
                      "there is no DISTINCT; a PRIMARY KEY keeps one row for each key");
    do
        omits_others &= take_item(parser);
    while (parser_take(parser, ","));
    parser->schema->query.omits_others = omits_others;
}

void sql_take_where(struct parser *parser)
{
    parser->schema->query.where = expression_take(parser);
}

static void add_expectation(struct parser *parser, struct expectation expectation)
{
    struct query *query = &parser->schema->query;

    if (parser_make_room(parser, &query->expectations, query->expectation_count,
                         sizeof expectation))
        query->expectations[query->expectation_count++] = expectation;
}

void sql_take_expect(struct parser *parser)
{
    struct expectation expectation = {expression_take(parser)};

    if (parser_take(parser, "ON")) {
        parser_expect(parser, "VIOLATION");
        expectation.action = parser_at(parser, "WARN")   ? VIOLATION_WARN
                             : parser_at(parser, "HOLD") ? VIOLATION_HOLD
                                                         : VIOLATION_REJECT;
        if (!parser_take(parser, "WARN|HOLD|REJECT ROW|REJECT|DROP ROW|DROP"))
            parser_expected_among(parser, "REJECT, WARN or HOLD", "REJECT|WARN|HOLD", "");
    }
    add_expectation(parser, expectation);
}

void sql_take_hold(struct parser *parser)
{
    struct query *query = &parser->schema->query;
    const uint32_t root = expression_take(parser);

    if (parser_make_room(parser, &query->holds, query->hold_count, sizeof root))
        query->holds[query->hold_count++] = root;
}

/* A word in capitals, or a single letter, is a value whose quotes were forgotten, and is refused as
 * one. */
static bool skip_value(struct parser *ahead)
{
    parser_take(ahead, "-");

    const struct token token = ahead->token;
    bool is_value = token.kind != TOKEN_SIGN;
    for (size_t i = 0; token.kind == TOKEN_WORD && token.source.size > 1 && i < token.source.size;
         i++)
        is_value &= token.source.data[i] < 'a' || token.source.data[i] > 'z';
    is_value |= parser_at(ahead, "TRUE|FALSE");
    parser_advance(ahead);
    return is_value;
}

static bool skip_simple_test(struct parser *ahead)
{
    if (parser_take(ahead, "IS TRUE|IS FALSE|IS NOT NULL"))
        return true;
    if (parser_take(ahead, "= =|="))
        return skip_value(ahead);
    if (!parser_take(ahead, "IN ("))
        return true;

    bool is_simple = true;
    do
        is_simple &= skip_value(ahead);
    while (parser_take(ahead, ","));
    return parser_take(ahead, ")") && is_simple;
}

bool sql_at_simple_delete(const struct parser *parser)
{
    struct parser ahead = *parser; /* a copy that only reads on, and owns nothing */
    const bool is_bracketed = parser_take(&ahead, "(");
    const bool is_negated = parser_take(&ahead, "NOT");
    const bool is_case = parser_at(&ahead, "CASE");

    if (ahead.token.kind == TOKEN_SIGN || ahead.token.kind == TOKEN_NUMBER)
        return false;
    parser_advance(&ahead);
    if (is_case && !parser_at_end(&ahead) &&
        !parser_at(&ahead, "=|)|;|IN|IS|FROM|WITH (|CREATE|ALTER|" CLAUSE_STARTS))
        return false;
    if ((!is_negated && !skip_simple_test(&ahead)) || (is_bracketed && !parser_take(&ahead, ")")))
        return false;
    return parser_at(&ahead, ";") ||
           (ahead.token.kind != TOKEN_SIGN && ahead.token.kind != TOKEN_STRING &&
            !parser_at(&ahead, "AND|OR|IS|NOT|IN|LIKE|ILIKE|BETWEEN"));
}

void sql_take_delete(struct parser *parser)
{
    parser->schema->query.delete_when = expression_take(parser);
}

/* INSERT INTO with VALUES is left to be refused as rows. */
static bool at_insert_select(const struct parser *parser)
{
    struct parser ahead = *parser;

    if (!parser_take(&ahead, "INSERT INTO"))
        return false;
    do
        parser_advance(&ahead);
    while (parser_take(&ahead, ".|-"));
    if (parser_skip_brackets(&ahead) && !parser_at(&ahead, "SELECT"))
        return false;
    return parser_at(&ahead, "SELECT|MAP_COLUMNS_BY_NAME SELECT");
}

bool sql_take_job(struct parser *parser)
{
    const bool is_job = parser_take(
        parser, "CREATE JOB|CREATE SYNC JOB|CREATE OR REPLACE JOB|CREATE OR REPLACE SYNC JOB");

    if (is_job) {
        parser_take_table_name(parser, "the job's name");

        const char *options = parser_here(parser);
        parser_skip_until(parser, "AS|;");
        if (parser_here(parser) != options)
            parser_note_unenforced(parser, NULL, options, "");
        parser_expect(parser, "AS");
    }
    if (!at_insert_select(parser)) {
        if (is_job)
            parser_expected(parser, "INSERT INTO, the table's name and SELECT");
        return is_job;
    }
    parser_take(parser, "INSERT INTO");
    parser_take_table_name(parser, "the table's name");
    if (parser_at(parser, "("))
        parser_refuse(parser, parser_here(parser),
                      "columns go by name here; remove this list, and name each with AS in SELECT");
    parser_take(parser, "MAP_COLUMNS_BY_NAME");
    return true;
}

void sql_take_check(struct parser *parser)
{
    parser_take(parser, "NOT FOR REPLICATION");
    parser_expect(parser, "(");

    const struct expectation expectation = {expression_take(parser)};
    if (!parser_take(parser, ")"))
        parser_expected(parser, "an operator, or ) after the condition");
    if (!parser_at(parser, "NOT ENFORCED|DISABLE"))
        add_expectation(parser, expectation);
}

void sql_take_reference(struct parser *parser, const struct name_list *columns, const char *start)
{
    struct lookup lookup = {parser_take_table_name(parser, "the table that is referred to")};
    struct buffer names = {0};

    if (parser_take(parser, "(")) {
        do
            buffer_printf(&names, "%s\n", parser_take_name(parser, "a column's name"));
        while (parser_take(parser, ","));
        parser_expect(parser, ")");
        parser_check(parser, buffer_status(&names));
        lookup.columns = parser_keep(parser, buffer_slice(&names), start);
    }
    buffer_release(&names);

    const uint32_t node = syntax_add(parser, OP_IN_TABLE, start, NULL, 0);
    for (size_t i = 0; i < columns->count; i++)
        syntax_add_argument(parser, node, syntax_add_name(parser, columns->items[i]));
    syntax_set_lookup(parser, node, lookup);
    add_expectation(parser, (struct expectation){node});
}
