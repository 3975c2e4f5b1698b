#include "schema/table.h"

#include "base/memory.h"
#include "schema/clause.h"
#include "schema/column.h"
#include "schema/dump.h"
#include "schema/sql/clauses.h"

/* Storage options that may follow the column list and take no value. */
#define STORAGE_WORDS                                                                              \
    ",|DEFAULT|WITHOUT ROWID|WITHOUT OIDS|STRICT|SEGMENT CREATION IMMEDIATE|"                      \
    "SEGMENT CREATION DEFERRED|NOCOMPRESS|COMPRESS|LOGGING|NOLOGGING|NOCACHE|NOPARALLEL"

/* Storage options that take a value. */
#define STORAGE_SETTINGS                                                                           \
    "ENGINE|AUTO_INCREMENT|CHARSET|CHARACTER SET|COLLATE|COMMENT|ROW_FORMAT|KEY_BLOCK_SIZE|"       \
    "AVG_ROW_LENGTH|MAX_ROWS|MIN_ROWS|PACK_KEYS|CHECKSUM|PAGE_CHECKSUM|DELAY_KEY_WRITE|"           \
    "TRANSACTIONAL|STATS_PERSISTENT|STATS_AUTO_RECALC|STATS_SAMPLE_PAGES|COMPRESSION|ENCRYPTION|"  \
    "TABLESPACE|USING|ON|TEXTIMAGE_ON|PCTFREE|PCTUSED|INITRANS|MAXTRANS|STORAGE|STORED AS|"        \
    "LOCATION|TBLPROPERTIES"

/* What may follow a constraint to say how its index is stored, or when it is checked. */
#define CONSTRAINT_TAILS                                                                           \
    "USING|WITH|ON|INCLUDE|COMMENT|DEFERRABLE|NOT|INITIALLY|ENABLE|DISABLE|RELY|KEY_BLOCK_SIZE|"   \
    "VISIBLE|INVISIBLE|WHERE|NO INHERIT|ENFORCED|FOR"

#define ELEMENT_ENDS ",|)|" STATEMENT_ENDS

/* KEY and INDEX may also name columns. `KEY day (day)` is an index, `key varchar(10)` is not. */
static bool at_index(const struct parser *parser)
{
    if (parser_at(parser, "FULLTEXT KEY|FULLTEXT INDEX|SPATIAL KEY|SPATIAL INDEX|KEY (|INDEX (|"
                          "PERIOD FOR"))
        return true;
    if (!parser_at(parser, "KEY|INDEX"))
        return false;

    struct token second = parser_peek(parser, 1);
    struct token third = parser_peek(parser, 2);
    struct token fourth = parser_peek(parser, 3);

    if (second.kind != TOKEN_WORD && second.kind != TOKEN_QUOTED_NAME)
        return false;
    if (token_is(&third, slice_of("USING")) || token_is(&third, slice_of("NONCLUSTERED")))
        return true;
    return token_is(&third, slice_of("(")) && fourth.kind != TOKEN_NUMBER &&
           fourth.kind != TOKEN_STRING && !token_is(&fourth, slice_of("MAX"));
}

static bool at_constraint(const struct parser *parser)
{
    return parser_at(parser, "CONSTRAINT|PRIMARY KEY|FOREIGN KEY|UNIQUE|CHECK (|CHECK NOT FOR|"
                             "EXCLUDE USING|EXCLUDE (");
}

static struct declared_column *take_declared_column(struct parser *parser)
{
    const char *name = parser_take_name(parser, "a column's name");
    size_t place = name_index_find(&parser->columns, slice_of(name));

    if (parser->status)
        return NULL;
    if (place < parser->schema->column_count)
        return &parser->schema->columns[place];
    parser_refuse(parser, schema_builder_origin(name),
                  "the table declares no column %s; add it to the list", name_escape(name).string);
    return NULL;
}

/* SQL Server's DEFAULT (0) FOR c. The column comes last, so the value is read a second time. */
static void take_default_for(struct parser *parser, const char *start)
{
    struct lexer lexer = parser->lexer;
    struct token token = parser->token;

    parser_skip_until(parser, "FOR|" ELEMENT_ENDS);
    parser_expect(parser, "FOR");

    struct declared_column *column = take_declared_column(parser);

    if (column) {
        parser->lexer = lexer;
        parser->token = token;
        column_take_default(parser, column, start);
    }
}

static void take_foreign_key(struct parser *parser, const char *start)
{
    struct name_list columns = {0};

    parser_skip_until(parser, "(|" ELEMENT_ENDS);
    clause_take_names(parser, &columns);
    parser_expect(parser, "REFERENCES");
    column_take_reference(parser, &columns, start);
    memory_free(columns.items);
}

static void take_constraint(struct parser *parser)
{
    if (parser_take(parser, "CONSTRAINT") && !at_constraint(parser))
        parser_advance(parser);

    const char *start = parser_here(parser);

    parser->has_constraint |= parser_at(parser, "CHECK|FOREIGN KEY");
    if (parser_take(parser, "PRIMARY KEY")) {
        clause_take_key(parser);
    } else if (parser->enforces_constraints && parser_take(parser, "CHECK")) {
        sql_take_check(parser);
    } else if (parser->enforces_constraints && parser_take(parser, "FOREIGN KEY")) {
        take_foreign_key(parser, start);
    } else if (parser_take(parser, "DEFAULT")) {
        take_default_for(parser, start);
    } else if (at_constraint(parser)) {
        parser_skip_until(parser, "(|" ELEMENT_ENDS);
        if (!parser_skip_brackets(parser))
            parser_expected(parser, "the constraint's columns or condition in brackets");
        if (parser_take(parser, "REFERENCES"))
            column_take_reference(parser, NULL, NULL);
        parser_note_unenforced(parser, NULL, start, "");
    } else {
        parser_expected_among(parser, "PRIMARY KEY, UNIQUE, FOREIGN KEY or CHECK",
                              "PRIMARY KEY|UNIQUE|FOREIGN KEY|CHECK", "");
    }
    if (parser_at(parser, CONSTRAINT_TAILS) && !dump_at_options(parser))
        dump_skip_until(parser, ELEMENT_ENDS);
}

static void refuse_clause_inside(struct parser *parser)
{
    if (parser_at(parser, CLAUSE_STARTS) && !parser_at(parser, "PRIMARY KEY"))
        parser_refuse(parser, parser_here(parser),
                      "this clause cannot stand inside the column list; close the list with ) "
                      "before it");
}

static void take_element(struct parser *parser)
{
    refuse_clause_inside(parser);
    if (at_index(parser))
        parser_skip_until(parser, ELEMENT_ENDS);
    else if (at_constraint(parser))
        take_constraint(parser);
    else if (parser_at(parser, "LIKE"))
        parser_refuse(parser, parser_here(parser),
                      "LIKE cannot copy another table's columns; write them out");
    else
        column_take(parser);
}

static void take_column_list(struct parser *parser)
{
    while (!parser_take(parser, ")") && !parser->status) {
        if (parser_at_end(parser))
            parser_expected(parser, "a column, or ) to close the column list");
        take_element(parser);
        refuse_clause_inside(parser);
        /* SQLite lets constraints follow one another with no comma. */
        if (!parser_take(parser, ",") && !parser_at(parser, ")") && !at_constraint(parser))
            parser_expected(parser, "a comma, or ) to close the column list");
    }
}

static void skip_storage(struct parser *parser)
{
    for (;;) {
        const char *start = parser_here(parser);

        if (parser_take(parser, STORAGE_SETTINGS)) {
            parser_take(parser, "=");
            parser_skip(parser);
        } else if (parser_take(parser, "INHERITS|PARTITION BY RANGE COLUMNS|PARTITION BY RANGE|"
                                       "PARTITION BY LIST COLUMNS|PARTITION BY LIST|"
                                       "PARTITION BY HASH|PARTITION BY KEY")) {
            parser_skip_brackets(parser);
            parser_note_unenforced(parser, NULL, start, "");
            if (parser_take(parser, "PARTITIONS"))
                parser_advance(parser);
            parser_skip_brackets(parser);
        } else if (!parser_take(parser, STORAGE_WORDS)) {
            return;
        }
    }
}

static void take_create(struct parser *parser, const char *start)
{
    const char *name = "";

    parser_take(parser, "IF NOT EXISTS");
    /* Only MySQL dumps names in backticks, and only it puts escapes in plain strings. */
    parser->lexer.backslash_escapes = parser->token.quote == '`';
    if (!parser_at(parser, "("))
        name = parser_take_table_name(parser, "the table's name");
    if (slice_starts_with(slice_of(name), "sqlite_")) {
        parser_skip_brackets(parser);
        parser->lexer.backslash_escapes = false;
        return;
    }
    if (parser->table_name)
        parser_refuse(parser, start,
                      "this is a second CREATE TABLE, and a definition is of one table; keep only "
                      "the one for this directory");
    if (parser_at(parser, "AS|LIKE|PARTITION OF"))
        parser_refuse(parser, parser_here(parser),
                      "a table cannot be made from a query or another's definition; list its "
                      "columns, and write FROM other to feed it with another table's files");
    parser->table_name = name;
    parser->has_content = true;
    if (parser_take(parser, "("))
        take_column_list(parser);
    skip_storage(parser);
    parser->lexer.backslash_escapes = false;
}

static void take_column_change(struct parser *parser)
{
    struct declared_column *column = take_declared_column(parser);
    const char *start = parser_here(parser);

    if (!column)
        return;
    if (parser_take(parser, "SET NOT NULL")) {
        column->not_null = true;
    } else if (parser_at(parser, "SET DEFAULT")) {
        parser_advance(parser);
        start = parser_here(parser);
        parser_advance(parser);
        column_take_default(parser, column, start);
    } else if (parser_take(parser, "ADD GENERATED")) {
        parser_skip_until(parser, "(|" ELEMENT_ENDS);
        parser_note_unenforced(parser, column->name, start, "");
        parser_skip_brackets(parser);
    } else if (parser_at(parser, "SET STATISTICS|SET STORAGE|SET COMPRESSION|SET (")) {
        dump_skip_until(parser, ELEMENT_ENDS);
    } else {
        parser_refuse(parser, start,
                      "this change to a column is not carried out; make it in the column list");
    }
}

static void take_alteration(struct parser *parser, const char *name)
{
    parser_take(parser, "WITH CHECK|WITH NOCHECK");
    /* A dump made with --clean drops the old table's parts before it creates the new one. */
    if (parser_at(parser, "OWNER TO|ENABLE|DISABLE|FORCE|CLUSTER ON|REPLICA IDENTITY|"
                          "CHECK CONSTRAINT|NOCHECK CONSTRAINT|ATTACH PARTITION") ||
        (!parser->table_name && parser_at(parser, "DROP|ALTER"))) {
        dump_skip_until(parser, STATEMENT_ENDS);
    } else if (parser_at(parser, "SET")) {
        dump_skip_setting(parser);
    } else if (parser->table_name &&
               !slice_equal_any_case(slice_of(name), slice_of(parser->table_name))) {
        parser_refuse(parser, schema_builder_origin(name),
                      "this alters %s, but the table is %s; remove the statement",
                      name_escape(name).string, name_escape(parser->table_name).string);
    } else if (parser_take(parser, "ADD COLUMN IF NOT EXISTS|ADD COLUMN")) {
        column_take(parser);
    } else if (parser_take(parser, "ADD")) {
        if (parser_at(parser, "DEFAULT"))
            take_constraint(parser);
        else
            take_element(parser);
    } else if (parser_take(parser, "ALTER COLUMN|ALTER")) {
        take_column_change(parser);
    } else {
        parser_refuse(parser, parser_here(parser),
                      "this ALTER TABLE is not carried out; write the definition as it should be");
    }
}

static void take_alter(struct parser *parser)
{
    parser_take(parser, "IF EXISTS");
    parser_take(parser, "ONLY");

    const char *name = parser_take_table_name(parser, "the table's name");

    while (!parser->status) {
        take_alteration(parser, name);
        if (!parser_take(parser, ","))
            return;
    }
}

bool table_take_statement(struct parser *parser)
{
    const char *start = parser_here(parser);

    if (parser_take(parser, "CREATE TABLE|CREATE OR REPLACE TABLE|CREATE TEMP TABLE|"
                            "CREATE TEMPORARY TABLE|CREATE GLOBAL TEMPORARY TABLE|"
                            "CREATE UNLOGGED TABLE|CREATE EXTERNAL TABLE"))
        take_create(parser, start);
    else if (parser_take(parser, "ALTER TABLE"))
        take_alter(parser);
    else
        return false;
    return true;
}
