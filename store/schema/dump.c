#include "schema/dump.h"

#include "schema/option.h"

#define OBJECT_KINDS                                                                               \
    "INDEX|CLUSTERED|NONCLUSTERED|SEQUENCE|SCHEMA|DATABASE|EXTENSION|TYPE|DOMAIN|FUNCTION|"        \
    "PROCEDURE|VIEW|MATERIALIZED|POLICY|STATISTICS|PUBLICATION|RULE|COLLATION|DEFAULT PRIVILEGES|" \
    "TRIGGER"

#define IGNORED_STATEMENTS                                                                         \
    "SELECT pg_catalog|COMMENT ON|GRANT|USE|PRAGMA|BEGIN|START TRANSACTION|"                       \
    "COMMIT|LOCK TABLES|UNLOCK TABLES|ANALYZE|EXEC|DELIMITER"

bool dump_at_options(const struct parser *parser)
{
    struct token first = parser_peek(parser, 2);

    return parser_at(parser, "WITH (") && option_is_meant(first.inner);
}

/* FROM is also an SQL keyword. It is our clause only if just one table name follows it. */
static bool at_from_clause(const struct parser *parser)
{
    if (!parser_at(parser, "FROM"))
        return false;

    struct parser ahead = *parser; /* a copy that only reads on, and owns nothing */

    do {
        parser_advance(&ahead);
        parser_advance(&ahead);
    } while (parser_at(&ahead, ".|-") && !parser_at(&ahead, ". FROM|- FROM"));
    return parser_at_end(&ahead) || parser_at(&ahead, ";|WITH (|AS READ|" CLAUSE_STARTS);
}

void dump_skip_until(struct parser *parser, const char *phrases)
{
    while (!parser_at_end(parser) && !parser_at(parser, phrases) &&
           !parser_at(parser, CLAUSE_STARTS) && !dump_at_options(parser) && !at_from_clause(parser))
        parser_skip(parser);
}

/* In SQLite a trigger has statements of its own, between BEGIN and END. */
static void skip_trigger(struct parser *parser, const char *start)
{
    parser_take(parser, "IF NOT EXISTS");
    parser_take_table_name(parser, "the trigger's name");
    parser_note_unenforced(parser, NULL, start, "");
    parser_skip_until(parser, "BEGIN|" STATEMENT_ENDS);
    if (!parser_take(parser, "BEGIN"))
        return;
    while (!parser_at_end(parser) && !parser_at(parser, "; END"))
        parser_skip(parser);
    if (!parser_take(parser, "; END"))
        parser_refuse(parser, start, "this trigger has no END; complete it or remove it");
}

static void skip_object(struct parser *parser)
{
    parser_take(parser, "OR REPLACE");

    const char *start = parser_here(parser);

    if (parser_take(parser, "TRIGGER|CONSTRAINT TRIGGER")) {
        skip_trigger(parser, start);
    } else if (parser_at(parser, "UNIQUE")) {
        dump_skip_until(parser, STATEMENT_ENDS);
        parser_note_unenforced(parser, NULL, start, "");
    } else if (parser_at(parser, "VIEW|MATERIALIZED|RULE|POLICY|STATISTICS|DEFAULT PRIVILEGES")) {
        parser_skip_until(parser, STATEMENT_ENDS); /* these have a FROM of their own */
    } else if (parser_at(parser, OBJECT_KINDS)) {
        dump_skip_until(parser, STATEMENT_ENDS);
    } else {
        parser_expected_among(parser, "TABLE", "TABLE", "keep only the table's own statements");
    }
}

static void skip_drop(struct parser *parser)
{
    if (!parser_at(parser, "TABLE|" OBJECT_KINDS))
        parser_refuse(parser, parser_here(parser),
                      "nothing is dropped from here; write drop column NAME to the control file");
    dump_skip_until(parser, STATEMENT_ENDS);
}

void dump_skip_setting(struct parser *parser)
{
    parser_take(parser, "SET (|SET TBLPROPERTIES (|SET");
    if (option_exists(parser->token.inner))
        parser_refuse(parser, parser_here(parser),
                      "SET does not set options; write WITH (%s = ...)",
                      slice_escape(parser->token.inner).string);
    dump_skip_until(parser, STATEMENT_ENDS);
}

bool dump_skip_statement(struct parser *parser)
{
    if (parser_at(parser, "INSERT INTO|REPLACE INTO|COPY"))
        parser_refuse(parser, parser_here(parser),
                      "a definition holds no rows; dump only the schema (pg_dump --schema-only, "
                      "mysqldump --no-data), and write the rows to staging/ as CSV");
    else if (parser_take(parser, "CREATE|ALTER"))
        skip_object(parser);
    else if (parser_take(parser, "DROP"))
        skip_drop(parser);
    else if (parser_at(parser, "SET"))
        dump_skip_setting(parser);
    else if (parser_take(parser, "REVOKE"))
        parser_skip_until(parser, STATEMENT_ENDS);
    else if (parser_take(parser, IGNORED_STATEMENTS))
        dump_skip_until(parser, STATEMENT_ENDS);
    else
        return parser_take(parser, ";|GO");
    return true;
}
