#include "schema/clause.h"

#include "base/memory.h"
#include "schema/copybook/source.h"
#include "schema/option.h"
#include "schema/sql/clauses.h"

#define DELETE_FORMS "c, c = 1, c = 'D', c IN ('d', 'x') or c IS NOT NULL"

static bool same_names(const struct name_list *a, const struct name_list *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        if (!name_matches_loosely(slice_of(a->items[i]), slice_of(b->items[i])))
            return false;
    }
    return a->count == b->count;
}

void clause_set_key(struct parser *parser, struct name_list key)
{
    struct name_list *known = &parser->schema->key;

    parser->has_content = true;
    if (known->count == 0) {
        *known = key;
        return;
    }
    if (!parser->status && !same_names(known, &key))
        parser_refuse(parser, schema_builder_origin(key.items[0]),
                      "the table already has another PRIMARY KEY; keep one, and write a key of "
                      "several columns as PRIMARY KEY (a, b)");
    memory_free(key.items);
}

/* Takes a list of column names. Any of `ignored_words` may follow each name. */
static void take_columns(struct parser *parser, struct name_list *list, const char *ignored_words)
{
    bool bracketed = parser_take(parser, "(");

    do {
        if (list->count == SCHEMA_KEY_COLUMNS_MAX)
            parser_refuse(parser, parser_here(parser),
                          "a clause can name at most %d columns; name fewer",
                          SCHEMA_KEY_COLUMNS_MAX);

        const char *start = parser_here(parser);

        parser_add_name(parser, list, parser_take_name(parser, "a column's name"));
        /* MySQL can key on a column's first characters. */
        if (bracketed && parser_peek(parser, 1).kind == TOKEN_NUMBER &&
            parser_skip_brackets(parser))
            parser_note_unenforced(parser, NULL, start, " (the whole value counts)");
        if (bracketed && parser_take(parser, "COLLATE")) {
            parser_advance(parser);
            parser_note_unenforced(parser, NULL, start, "");
        }
        while (parser_take(parser, ignored_words))
            continue;
        if (parser_at(parser, "DESC"))
            parser_refuse(parser, parser_here(parser),
                          "the order cannot be reversed, as the highest sequence always wins; "
                          "remove DESC");
    } while (parser_take(parser, ","));
    if (bracketed && !parser_take(parser, ")"))
        parser_expected(parser, "a comma, or ) after the columns' names");
}

void clause_take_key(struct parser *parser)
{
    struct name_list key = {0};

    if (parser_at(parser, "CLUSTERED (|NONCLUSTERED ("))
        parser_advance(parser);
    parser_take(parser, "USING BTREE|USING HASH");
    take_columns(parser, &key, "ASC|DESC|AUTOINCREMENT");
    clause_set_key(parser, key);
}

void clause_take_names(struct parser *parser, struct name_list *list)
{
    take_columns(parser, list, "");
}

static void take_sequence(struct parser *parser)
{
    take_columns(parser, &parser->schema->sequence, "ASC");
}

static void take_partitioning(struct parser *parser)
{
    take_columns(parser, &parser->schema->partitioning, "");
}

static void take_delete_value(struct parser *parser)
{
    const char *origin = parser_here(parser);
    struct token next = parser_peek(parser, 1);
    char *value = NULL;

    if (parser_at(parser, "-") && next.kind == TOKEN_NUMBER && next.source.data == origin + 1) {
        value = parser_keep(parser, (struct slice){origin, next.source.size + 1}, origin);
        parser_advance(parser);
        parser_advance(parser);
    } else if (parser->token.kind == TOKEN_NUMBER || parser->token.quote ||
               parser_at(parser, "TRUE|FALSE")) {
        struct slice trimmed = slice_trim(slice_of(parser_take_value(parser)));

        value = parser_keep(parser, trimmed, origin);
    } else {
        parser_expected(parser, "a number, or a value in single quotes like 'D'");
        return;
    }
    if (!*value)
        parser_refuse(parser, origin, "an empty value cannot mark a delete; write " DELETE_FORMS);
    parser_add_name(parser, &parser->schema->delete_values, value);
}

static enum delete_test take_delete_test(struct parser *parser)
{
    if (parser_take(parser, "= 1|= TRUE|= = 1|= = TRUE|IS TRUE"))
        return DELETE_IF_TRUE;
    if (parser_take(parser, "= 0|= FALSE|= = 0|= = FALSE|IS FALSE"))
        return DELETE_IF_FALSE;
    if (parser_take(parser, "IS NOT NULL"))
        return DELETE_IF_NOT_NULL;
    if (parser_take(parser, "= =|=")) {
        take_delete_value(parser);
        return DELETE_IF_ONE_OF;
    }
    if (!parser_take(parser, "IN"))
        return DELETE_IF_TRUE;
    parser_expect(parser, "(");
    do
        take_delete_value(parser);
    while (parser_take(parser, ","));
    parser_expect(parser, ")");
    return DELETE_IF_ONE_OF;
}

static void take_delete(struct parser *parser)
{
    struct schema *schema = parser->schema;

    if (!sql_at_simple_delete(parser)) {
        sql_take_delete(parser);
        return;
    }

    bool bracketed = parser_take(parser, "(");
    bool negated = parser_take(parser, "NOT");

    schema->delete_column = parser_take_name(parser, "the column that marks a delete");
    schema->delete_test = negated ? DELETE_IF_FALSE : take_delete_test(parser);
    if (bracketed)
        parser_expect(parser, ")");
}

static void take_mappings(struct parser *parser)
{
    struct schema *schema = parser->schema;
    bool bracketed = parser_take(parser, "(");

    do {
        struct mapping mapping = {.source = parser_take_name(parser, "the name that files use")};

        if (!parser_take(parser, "AS"))
            parser_expected(parser, "AS and the table's name for the column");
        mapping.target = parser_take_name(parser, "the table's name for the column");
        if (schema->mapping_count == COLUMNS_MAX)
            parser_refuse(parser, parser->previous_end,
                          "at most %d columns can be mapped; map fewer", COLUMNS_MAX);
        if (parser_make_room(parser, &schema->mappings, schema->mapping_count, sizeof mapping))
            schema->mappings[schema->mapping_count++] = mapping;
    } while (parser_take(parser, ","));
    if (bracketed)
        parser_expect(parser, ")");
}

static void take_from(struct parser *parser)
{
    const char *origin = parser_here(parser);
    char *name = parser_take_table_name(parser, "the name of the table to follow");

    if (!*name || strchr(name, '/'))
        parser_refuse(parser, origin,
                      "\"%s\" is not a table's name; give the name of its directory, with no path",
                      name_escape(name).string);
    parser->schema->from = name;
    parser->schema->is_from_as_read = parser_take(parser, "AS READ");
}

bool clause_take(struct parser *parser)
{
    const struct schema *schema = parser->schema;
    const char *start = parser_here(parser);
    const struct {
        const char *phrase;
        void (*take)(struct parser *parser);
        bool given;
    } clauses[] = {
        {"PRIMARY KEY", clause_take_key, false},
        {"SEQUENCE BY", take_sequence, schema->sequence.count > 0},
        {"DELETE WHEN", take_delete, schema->delete_column || schema->query.delete_when},
        {"MAP_COLUMNS_BY_NAME", take_mappings, schema->mapping_count > 0},
        {"PARTITIONED BY", take_partitioning, schema->partitioning.count > 0},
        {"FROM", take_from, schema->from != NULL},
        {"COPYBOOK", copybook_take, parser->copybook.data != NULL},
        {"SELECT", sql_take_select, parser->select != NULL},
        {"WHERE", sql_take_where, schema->query.where != 0},
        {"EXPECT", sql_take_expect, false},
        {"HOLD WHEN", sql_take_hold, false},
        {"WITH", option_take_list, false},
    };

    /* pg_dump's own SELECT is passed over. */
    if (parser_at(parser, "SELECT pg_catalog"))
        return false;
    if (sql_take_job(parser))
        return true;
    for (size_t i = 0; i < COUNT_OF(clauses); i++) {
        if (!parser_take(parser, clauses[i].phrase))
            continue;
        if (clauses[i].given)
            parser_refuse(parser, start, "%s is given twice; keep one", clauses[i].phrase);
        parser->has_content = true;
        clauses[i].take(parser);
        return true;
    }
    return false;
}
