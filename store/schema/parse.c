/*
 * A definition is any number of these, in any order:
 *
 *   a clause of ours, options included                 clause.c, option.c
 *   CREATE TABLE, once, and ALTER TABLE                table.c, column.c, sql_type.c
 *   a clause with expressions                          sql/
 *   a COBOL copybook                                   copybook/, layout.c
 *   a statement that dumps have around their tables    dump.c
 *
 * When all have been read, resolve.c matches their names and refuses contradictions.
 */
#include "schema/parse.h"

#include <errno.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "schema/clause.h"
#include "schema/dump.h"
#include "schema/resolve.h"
#include "schema/sql/build.h"
#include "schema/table.h"

#define EXAMPLE                                                                                    \
    "PRIMARY KEY id SEQUENCE BY updated_at, or CREATE TABLE t () for a table that only appends"

static void check_text(struct parser *parser, struct slice text)
{
    const char *nul = text.size ? memchr(text.data, '\0', text.size) : NULL;

    if (text.size > SCHEMA_SIZE_MAX)
        parser_refuse(parser, parser->text.data,
                      "the definition is over 1 MiB; it is for one table, and rows go in staging/");
    if (nul)
        parser_refuse(parser, nul,
                      "the definition has a NUL byte, as UTF-16 text does; save it as UTF-8");
}

static void refuse_stray_text(struct parser *parser)
{
    parser_expected_among(
        parser,
        "CREATE TABLE, PRIMARY KEY, SEQUENCE BY, DELETE WHEN, "
        "MAP_COLUMNS_BY_NAME, PARTITIONED BY, SELECT, WHERE, EXPECT, COPYBOOK, FROM or WITH",
        "CREATE TABLE|" CLAUSE_STARTS "|SELECT|WHERE|EXPECT|COPYBOOK|FROM|WITH",
        parser->has_content ? "names need commas between them, and one with spaces needs quotes"
                            : "a definition is like " EXAMPLE);
}

static void take_definition(struct parser *parser)
{
    parser_advance(parser);
    while (!parser_at_end(parser)) {
        if (!clause_take(parser) && !table_take_statement(parser) && !dump_skip_statement(parser))
            refuse_stray_text(parser);
    }
    if (!parser->has_content)
        parser_refuse(parser, parser->text.data,
                      "the definition is empty; write one like " EXAMPLE);
}

static void keep_unenforced(struct parser *parser)
{
    struct buffer *list = &parser->unenforced;

    if (parser->unenforced_left_out)
        buffer_printf(list, " and %zu more", parser->unenforced_left_out);
    if (parser->has_constraint && !parser->enforces_constraints)
        buffer_add_string(list, " (constraints = 'enforce' would enforce CHECK and REFERENCES)");
    if (parser->passed_over.size)
        buffer_printf(list, "%spassed over, as floating point: %s", list->size ? "; " : "",
                      buffer_string(&parser->passed_over));
    parser_check(parser, buffer_status(&parser->passed_over));
    if (parser_check(parser, buffer_status(list)) && list->size)
        parser->schema->unenforced = parser_keep(parser, buffer_slice(list), parser->text.data);
}

/* `*enforces` says whether to enforce constraints. It is then set to what the text asks for. */
static int parse(struct schema **schema, struct slice text, bool *enforces)
{
    struct error failure;
    struct parser parser = {
        .text = text.size ? text : slice_of(""),
        .failure = &failure,
        .enforces_constraints = *enforces,
        .builder = schema_builder_new(),
    };

    *schema = NULL;
    if (!parser.builder)
        return ENOMEM;
    parser.schema = &parser.builder->schema;
    parser.schema->text = text;
    parser.nothing = schema_builder_keep(parser.builder, slice_of(""), parser.text.data);
    if (!parser.nothing || syntax_init(&parser.syntax)) {
        schema_destroy(parser.schema);
        return ENOMEM;
    }
    if (slice_starts_with(text, UTF8_BOM))
        parser.text = slice_after(text, strlen(UTF8_BOM));
    parser.lexer.rest = parser.text;

    check_text(&parser, text);
    take_definition(&parser);
    resolve_definition(&parser);
    keep_unenforced(&parser);

    *enforces = parser.wants_constraints;
    syntax_release(&parser.syntax);
    name_index_release(&parser.columns);
    name_index_release(&parser.untyped);
    name_index_release(&parser.options);
    buffer_release(&parser.passed_over);
    buffer_release(&parser.unenforced);
    buffer_release(&parser.value);
    if (parser.status) {
        schema_destroy(parser.schema);
        return error_restore(&failure);
    }
    *schema = parser.schema;
    return 0;
}

int schema_parse(struct schema **schema, struct slice text)
{
    bool enforces = false;

    int err = parse(schema, text, &enforces);
    if (err || !enforces)
        return err;
    schema_destroy(*schema);
    return parse(schema, text, &enforces);
}
