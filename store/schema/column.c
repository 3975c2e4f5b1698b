#include "schema/column.h"

#include "schema/clause.h"
#include "schema/layout.h"
#include "schema/sql/clauses.h"
#include "schema/sql_type.h"
#include "value/date_format.h"

/* Keywords that can be skipped, because they do not affect which rows are valid. */
#define HARMLESS_WORDS                                                                             \
    "NULL|ASC|DESC|CLUSTERED|NONCLUSTERED|ENABLE|DISABLE|VALIDATE|NOVALIDATE|VISIBLE|INVISIBLE|"   \
    "DEFERRABLE|NOT DEFERRABLE|INITIALLY DEFERRED|INITIALLY IMMEDIATE|NOT ENFORCED|ENFORCED|"      \
    "NOT FOR REPLICATION|NO INHERIT|ROWGUIDCOL|SPARSE|STORED|VIRTUAL|PERSISTED|PERSISTENT|BINARY"

/* Keywords that can be skipped together with the name or value that follows them. */
#define HARMLESS_SETTINGS                                                                          \
    "CONSTRAINT|COMMENT|CHARACTER SET|CHARSET|ON CONFLICT|COMPRESSION|STORAGE|COLUMN_FORMAT|SRID"

#define CONSTRAINT_STARTS                                                                          \
    "NOT NULL|PRIMARY KEY|DEFAULT|UNIQUE|CHECK|REFERENCES|FOREIGN KEY|COLLATE|GENERATED|AS|"       \
    "IDENTITY|AUTO_INCREMENT|AUTOINCREMENT|ON UPDATE|POSITION|FORMAT|FORMERLY"

#define COLUMN_ENDS ",|)|;|GO|FOR|SEQUENCE BY|DELETE WHEN|MAP_COLUMNS_BY_NAME|PARTITIONED BY"

static bool at_column_end(const struct parser *parser)
{
    return parser_at_end(parser) || parser_at(parser, COLUMN_ENDS);
}

/* BINARY, POSITION and FORMAT may also be the names of types. */
static bool at_type_omitted(const struct parser *parser)
{
    if (parser_at(parser, "BINARY|POSITION|FORMAT"))
        return parser_at(parser, "POSITION (") || parser_peek(parser, 1).kind == TOKEN_STRING;
    return at_column_end(parser) ||
           parser_at(parser, CONSTRAINT_STARTS "|" HARMLESS_WORDS "|" HARMLESS_SETTINGS);
}

static bool was_quoted(const char *kept)
{
    return *schema_builder_origin(kept) != *kept;
}

static void skip_casts(struct parser *parser)
{
    while (parser_take(parser, "::"))
        sql_type_skip(parser);
}

/* Skips operands and the operators between them, and stops at anything else. */
static void skip_expression(struct parser *parser)
{
    do {
        while (parser_take(parser, "-|+|NEXT VALUE FOR|INTERVAL|DATE|TIMESTAMP"))
            continue;
        if (at_column_end(parser))
            parser_expected(parser, "a value");
        parser_skip(parser);
        while (parser_at(parser, "(|["))
            parser_skip(parser);
        skip_casts(parser);

        bool joined = parser_take(parser, "AT TIME ZONE");

        for (; parser->token.kind == TOKEN_SIGN && !at_column_end(parser); joined = true)
            parser_advance(parser);
        if (!joined)
            return;
    } while (!parser_at_end(parser));
}

/* x'1F' and b'101' cannot be read as decimal digits, but a single digit such as b'1' can. */
static bool is_in_other_base(const struct token *token)
{
    return token->kind == TOKEN_STRING && token->inner.size > 1 &&
           strchr("BbXx", token->source.data[0]);
}

/* Takes a literal with any brackets, sign and casts around it. `*literal` is NULL for NULL. */
static bool take_literal(struct parser *parser, char **literal)
{
    size_t depth = 0;

    while (parser_take(parser, "("))
        depth++;
    parser_take(parser, "DATE|TIMESTAMP|+");

    const char *origin = parser_here(parser);
    bool negative = parser_take(parser, "-");
    struct token token = parser->token;

    if (token.kind == TOKEN_NUMBER && negative && token.source.data == origin + 1) {
        *literal = parser_keep(parser, (struct slice){origin, token.source.size + 1}, origin);
        parser_advance(parser);
    } else if (negative || token.kind == TOKEN_SIGN || token.kind == TOKEN_END ||
               is_in_other_base(&token) ||
               (token.kind == TOKEN_WORD && !parser_at(parser, "TRUE|FALSE|NULL"))) {
        return false;
    } else {
        *literal = parser_take(parser, "NULL") ? NULL : parser_take_value(parser);
    }
    for (skip_casts(parser); depth && parser_take(parser, ")"); depth--)
        skip_casts(parser);
    return depth == 0 && (at_column_end(parser) ||
                          (parser->token.kind != TOKEN_SIGN && !parser_at(parser, "AT TIME ZONE")));
}

/* Whether this is a special value such as 'now' or 'infinity', which no stored date can hold. */
static bool is_special_date(struct type type, const char *literal)
{
    struct slice value = slice_of(literal);

    return (type.kind == TYPE_DATE || type.kind == TYPE_TIMESTAMP) &&
           (slice_starts_with(value, "0000-00-00") || slice_ends_with(value, "infinity") ||
            slice_equal_any_case(value, slice_of("now")));
}

void column_take_default(struct parser *parser, struct declared_column *column, const char *start)
{
    struct lexer lexer = parser->lexer;
    struct token token = parser->token;
    char *literal = NULL;

    column->default_value = NULL;
    if (take_literal(parser, &literal) && !(literal && is_special_date(column->type, literal))) {
        column->default_value = literal;
    } else if (!parser->status) {
        parser->lexer = lexer;
        parser->token = token;
        skip_expression(parser);
        parser_note_unenforced(parser, column->name, start, "");
    }
}

void column_clean_default(struct parser *parser, struct declared_column *column)
{
    static const struct value_options sql_spelling;
    char scratch[VALUE_MAX];
    const char *literal = column->default_value;
    struct slice raw = literal ? slice_of(literal) : slice_of("");
    struct slice clean = raw;
    bool flag = false;

    if (column->type.kind != TYPE_TEXT)
        raw = slice_trim(raw);
    if (!literal || raw.size == 0) {
        column->default_value = NULL;
        return;
    }
    /* MySQL's and SQLite's booleans are integers. */
    if (column->type.kind == TYPE_BIGINT && !was_quoted(literal) && value_read_flag(raw, &flag))
        raw = slice_of(flag ? "1" : "0");

    const char *cause = value_clean(column->type, &sql_spelling, raw, scratch, &clean);

    if (cause)
        cause = value_clean(column->type, &parser->schema->values, raw, scratch, &clean);
    if (cause)
        parser_refuse(parser, schema_builder_origin(literal),
                      "the default of %s does not fit its type: \"%s\" %s",
                      name_escape(column->name).string, name_escape(literal).string, cause);
    column->default_value = parser_keep(parser, clean, schema_builder_origin(literal));
}

void column_take_reference(struct parser *parser, const struct name_list *columns,
                           const char *start)
{
    if (columns) {
        sql_take_reference(parser, columns, start);
    } else {
        parser_take_table_name(parser, "the table that is referred to");
        parser_skip_brackets(parser);
    }
    while (parser_take(parser, "ON DELETE|ON UPDATE|MATCH")) {
        if (!parser_take(parser, "SET NULL|SET DEFAULT|NO ACTION"))
            parser_advance(parser);
        parser_skip_brackets(parser);
    }
}

static void skip_generation(struct parser *parser)
{
    parser_take(parser, "ALWAYS|BY DEFAULT ON NULL|BY DEFAULT");
    parser_expect(parser, "AS");
    parser_take(parser, "IDENTITY|ROW START|ROW END");
    parser_skip_brackets(parser);
    /* Oracle lists an identity's settings without brackets. */
    while (parser_take(parser, "MINVALUE|MAXVALUE|INCREMENT BY|START WITH|CACHE"))
        parser_advance(parser);
    while (parser_take(parser, "NOCACHE|NOORDER|ORDER|NOCYCLE|CYCLE|NOKEEP|NOSCALE"))
        continue;
}

static bool skip_unenforced_constraint(struct parser *parser)
{
    if (parser_take(parser, "CHECK|IDENTITY|AUTO_INCREMENT|AUTOINCREMENT|UNIQUE KEY|"
                            "UNIQUE NULLS NOT DISTINCT|UNIQUE"))
        parser_skip_brackets(parser);
    else if (parser_take(parser, "REFERENCES|FOREIGN KEY REFERENCES"))
        column_take_reference(parser, NULL, NULL);
    else if (parser_take(parser, "COLLATE"))
        parser_take_table_name(parser, "a collation");
    else if (parser_take(parser, "ON UPDATE"))
        skip_expression(parser);
    else if (parser_take(parser, "GENERATED") || parser_at(parser, "AS"))
        skip_generation(parser);
    else
        return false;
    return true;
}

static char *take_string(struct parser *parser, const char *what)
{
    if (parser->token.kind != TOKEN_STRING && parser->token.kind != TOKEN_NUMBER)
        parser_expected(parser, what);
    return parser_take_value(parser);
}

static void take_date_format(struct parser *parser, struct declared_column *column,
                             const char *start)
{
    if (column->date_format)
        parser_refuse(parser, start, "FORMAT is given twice; keep one");
    column->date_format = take_string(parser, "a format in single quotes, like '%d%m%Y'");

    const char *cause = date_format_check(column->date_format);
    if (!type_has_date(column->type))
        parser_refuse(parser, start, "FORMAT is for dates; declare %s as date or timestamp",
                      name_escape(column->name).string);
    if (cause)
        parser_refuse(parser, schema_builder_origin(column->date_format), "the format '%s' %s",
                      name_escape(column->date_format).string, cause);
}

static void take_null_words(struct parser *parser, struct declared_column *column,
                            const char *start)
{
    const bool bracketed = parser_take(parser, "(");
    struct buffer words = {0};

    buffer_add_string(&words, column->null_words ? column->null_words : "");
    do {
        const char *word = take_string(parser, "a word in single quotes, like '00000000'");

        if (strchr(word, '\n'))
            parser_refuse(parser, schema_builder_origin(word),
                          "a word for NULL IF must be on one line");
        buffer_add_slice(&words, slice_trim(slice_of(word)));
        buffer_add_char(&words, '\n');
    } while (bracketed && parser_take(parser, ","));
    if (bracketed)
        parser_expect(parser, ")");
    parser_check(parser, buffer_status(&words));
    column->null_words = parser_keep(parser, buffer_slice(&words), start);
    buffer_release(&words);
}

static void take_former_names(struct parser *parser, const struct declared_column *column)
{
    struct schema *schema = parser->schema;
    const bool bracketed = parser_take(parser, "(");

    do {
        const struct mapping rename = {parser_take_name(parser, "the column's earlier name"),
                                       column->name};

        if (schema->rename_count == COLUMNS_MAX)
            parser_refuse(
                parser, parser_here(parser),
                "FORMERLY can give %d names in all; remove those that no file has any more",
                COLUMNS_MAX);
        if (!parser->status &&
            parser_make_room(parser, &schema->renames, schema->rename_count, sizeof rename))
            schema->renames[schema->rename_count++] = rename;
    } while (bracketed && parser_take(parser, ","));
    if (bracketed)
        parser_expect(parser, ")");
}

static void take_constraint(struct parser *parser, struct declared_column *column)
{
    const char *start = parser_here(parser);

    parser->has_constraint |= parser_at(parser, "CHECK|REFERENCES|FOREIGN KEY");
    if (parser->enforces_constraints && parser_take(parser, "CHECK")) {
        sql_take_check(parser);
    } else if (parser->enforces_constraints &&
               parser_take(parser, "REFERENCES|FOREIGN KEY REFERENCES")) {
        column_take_reference(parser, &(struct name_list){&column->name, 1},
                              schema_builder_origin(column->name));
    } else if (parser_take(parser, "NOT NULL")) {
        column->not_null = true;
    } else if (parser_take(parser, "PRIMARY KEY")) {
        struct name_list key = {0};

        if (parser_at(parser, "("))
            parser_refuse(parser, start, "a comma is missing before PRIMARY KEY (...); add it");
        parser_add_name(parser, &key, column->name);
        clause_set_key(parser, key);
    } else if (parser_take(parser, "DEFAULT")) {
        column_take_default(parser, column, start);
    } else if (parser_take(parser, "POSITION")) {
        layout_take_position(parser, column);
    } else if (parser_take(parser, "FORMAT")) {
        take_date_format(parser, column, start);
    } else if (parser_take(parser, "FORMERLY")) {
        take_former_names(parser, column);
    } else if (parser_take(parser, "NULL IF|NULLIF")) {
        take_null_words(parser, column, start);
    } else if (skip_unenforced_constraint(parser)) {
        parser_note_unenforced(parser, column->name, start, "");
    } else if (parser_take(parser, HARMLESS_SETTINGS)) {
        parser_advance(parser);
    } else if (!parser_take(parser, HARMLESS_WORDS)) {
        parser_expected_among(
            parser, "a comma, a closing bracket or a constraint such as NOT NULL",
            CONSTRAINT_STARTS,
            "columns need commas between them, and a name with spaces needs quotes");
    }
}

static void check_name(struct parser *parser, const char *name)
{
    const struct schema *schema = parser->schema;
    size_t place = name_index_find(&parser->columns, slice_of(name));
    const char *other = place < schema->column_count ? schema->columns[place].name : NULL;

    if (system_column_of(name) != SYSTEM_NONE)
        parser_refuse(parser, schema_builder_origin(name),
                      "%s comes from the delivery and cannot be declared; declare another name and "
                      "write MAP_COLUMNS_BY_NAME %s AS that name",
                      name, name);
    if (other &&
        (strcmp(other, name) == 0 || (slice_equal_any_case(slice_of(other), slice_of(name)) &&
                                      !was_quoted(name) && !was_quoted(other))))
        parser_refuse(parser, schema_builder_origin(name),
                      "the column %s is declared twice; remove or rename one of the two",
                      name_escape(name).string);
    if (schema->column_count == COLUMNS_MAX)
        parser_refuse(parser, schema_builder_origin(name),
                      "a table can have at most %d columns; split it into several tables",
                      COLUMNS_MAX);
}

void column_take(struct parser *parser)
{
    struct schema *schema = parser->schema;
    struct declared_column column = {.name = parser_take_name(parser, "a column's name")};

    if (parser->status)
        return;
    check_name(parser, column.name);
    if (at_type_omitted(parser))
        parser_check(parser, name_index_add(&parser->untyped, slice_of(column.name), 0));
    else
        column.type = sql_type_take(parser, column.name, &column.collation);
    while (!at_column_end(parser))
        take_constraint(parser, &column);
    if (parser_make_room(parser, &schema->columns, schema->column_count, sizeof column) &&
        parser_check(parser,
                     name_index_add(&parser->columns, slice_of(column.name), schema->column_count)))
        schema->columns[schema->column_count++] = column;
}
