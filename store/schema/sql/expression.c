#include "schema/sql/expression.h"

#include "base/memory.h"
#include "schema/sql/build.h"
#include "schema/sql/signature.h"
#include "schema/sql_type.h"

/* From the loosest to the tightest. */
enum precedence {
    BINDS_ANY,
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_IS,
    BINDS_COMPARISON,
    BINDS_PATTERN, /* LIKE, IN and BETWEEN */
    BINDS_OTHER,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
};

/* The lexer gives each sign by itself, so the longer spellings come first. */
static const struct infix {
    const char *phrases;
    enum precedence precedence;
    enum expr_op op;
    bool is_negated;
    bool any_case;
} infixes[] = {
    {"OR", BINDS_OR, OP_OR},
    {"AND", BINDS_AND, OP_AND},
    {"IS NOT", BINDS_IS, OP_IS_NULL, true},
    {"IS", BINDS_IS, OP_IS_NULL},
    {"= ANY (", BINDS_COMPARISON, OP_IN},
    {"< > ALL (", BINDS_COMPARISON, OP_IN, true},
    {"< >|! =", BINDS_COMPARISON, OP_NOT_EQUAL},
    {"< =", BINDS_COMPARISON, OP_NOT_GREATER},
    {"> =", BINDS_COMPARISON, OP_NOT_LESS},
    {"<", BINDS_COMPARISON, OP_LESS},
    {">", BINDS_COMPARISON, OP_GREATER},
    {"= =|=", BINDS_COMPARISON, OP_EQUAL},
    {"IN", BINDS_PATTERN, OP_IN},
    {"NOT IN", BINDS_PATTERN, OP_IN, true},
    {"BETWEEN", BINDS_PATTERN, OP_AND},
    {"NOT BETWEEN", BINDS_PATTERN, OP_AND, true},
    {"ILIKE|~ ~ *", BINDS_PATTERN, OP_LIKE, false, true},
    {"NOT ILIKE|! ~ ~ *", BINDS_PATTERN, OP_LIKE, true, true},
    {"LIKE|~ ~", BINDS_PATTERN, OP_LIKE},
    {"NOT LIKE|! ~ ~", BINDS_PATTERN, OP_LIKE, true},
    {"~ *", BINDS_OTHER, OP_MATCH, false, true},
    {"! ~ *", BINDS_OTHER, OP_MATCH, true, true},
    {"~", BINDS_OTHER, OP_MATCH},
    {"! ~", BINDS_OTHER, OP_MATCH, true},
    {"+", BINDS_SUM, OP_ADD},
    {"-", BINDS_SUM, OP_SUBTRACT},
    {"*", BINDS_PRODUCT, OP_MULTIPLY},
    {"/", BINDS_PRODUCT, OP_DIVIDE},
    {"%", BINDS_PRODUCT, OP_REMAINDER},
};

/* A phrase cannot spell it, since | separates phrases. */
static const struct infix concatenation = {"", BINDS_OTHER, OP_CONCAT};

/* What other dialects of SQL have where an operator could stand, and what to write instead. */
static const struct {
    const char *phrases;
    const char *remedy;
} foreign_operators[] = {
    {"IS DISTINCT FROM|IS NOT DISTINCT FROM",
     "there is no IS DISTINCT FROM; compare coalesce(a, '') with coalesce(b, '')"},
    {"- >", "there is no -> or ->>; write a path in JSON with dots, as in after.id"},
    {"ESCAPE", "there is no ESCAPE; in a pattern, put a backslash before % or _"},
    {"SIMILAR TO|RLIKE|REGEXP", "a regular expression is matched with ~, as in code ~ '^A'"},
    {"AT TIME ZONE", "there are no time zones; a time with an offset is converted to UTC"},
    {"GROUP BY|ORDER BY", "rows are taken one by one; there is no GROUP BY or ORDER BY"},
};

static const struct infix *find_infix(struct parser *parser)
{
    for (size_t i = 0; i < COUNT_OF(foreign_operators); i++)
        if (parser_at(parser, foreign_operators[i].phrases))
            parser_refuse(parser, parser_here(parser), "%s", foreign_operators[i].remedy);
    if (token_is(&parser->token, slice_of("|")) &&
        token_is((struct token[]){parser_peek(parser, 1)}, slice_of("|")))
        return &concatenation;
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (parser_at(parser, infixes[i].phrases))
            return &infixes[i];
    return NULL;
}

static uint32_t add_unary(struct parser *parser, enum expr_op op, const char *start,
                          uint32_t argument)
{
    return syntax_add(parser, op, start, &argument, 1);
}

static uint32_t add_binary(struct parser *parser, enum expr_op op, const char *start, uint32_t left,
                           uint32_t right)
{
    return syntax_add(parser, op, start, (uint32_t[]){left, right}, 2);
}

static uint32_t take_type(struct parser *parser, const char *start, uint32_t value)
{
    enum collation collation;
    const struct type type = sql_type_take(parser, "a CAST to", &collation);
    const uint32_t node = add_unary(parser, OP_CAST, start, value);

    syntax_at(parser, node)->type = type;
    return node;
}

/* NOLINTBEGIN(misc-no-recursion): take_above counts the depth. */
static uint32_t take_above(struct parser *parser, enum precedence floor);

/* Takes expressions with commas between them, and then `closer`. */
static uint32_t take_arguments(struct parser *parser, uint32_t node, const char *closer)
{
    do
        syntax_add_argument(parser, node, expression_take(parser));
    while (parser_take(parser, ","));
    if (!parser_take(parser, closer))
        parser_expected(parser, "a comma, or a closing bracket");
    return syntax_extend(parser, node);
}

static uint32_t take_case(struct parser *parser, const char *start)
{
    const uint32_t subject = parser_at(parser, "WHEN") ? 0 : expression_take(parser);
    const uint32_t node = syntax_add(parser, OP_CASE, start, NULL, 0);

    parser_expect(parser, "WHEN");
    do {
        const char *when = parser_here(parser);
        const uint32_t test = expression_take(parser);

        syntax_add_argument(parser, node,
                            subject ? add_binary(parser, OP_EQUAL, when, subject, test) : test);
        parser_expect(parser, "THEN");
        syntax_add_argument(parser, node, expression_take(parser));
    } while (parser_take(parser, "WHEN"));
    syntax_add_argument(parser, node,
                        parser_take(parser, "ELSE") ? expression_take(parser)
                                                    : syntax_add(parser, OP_NULL, start, NULL, 0));
    parser_expect(parser, "END");
    return syntax_extend(parser, node);
}

static uint32_t take_nullif(struct parser *parser, const char *start)
{
    const uint32_t value = expression_take(parser);

    parser_expect(parser, ",");

    const uint32_t other = expression_take(parser);
    parser_expect(parser, ")");

    const uint32_t is_equal = add_binary(parser, OP_EQUAL, start, value, other);
    return syntax_add(parser, OP_CASE, start,
                      (uint32_t[]){is_equal, syntax_add(parser, OP_NULL, start, NULL, 0), value},
                      3);
}

/* trim(LEADING '0' FROM a), and its shorter forms. */
static uint32_t take_trim(struct parser *parser, const char *start)
{
    const bool has_side =
        parser_peek(parser, 1).kind != TOKEN_SIGN && parser_at(parser, "LEADING|TRAILING|BOTH");
    const enum expr_op op = !has_side                       ? OP_TRIM
                            : parser_at(parser, "LEADING")  ? OP_LTRIM
                            : parser_at(parser, "TRAILING") ? OP_RTRIM
                                                            : OP_TRIM;
    const uint32_t node = syntax_add(parser, op, start, NULL, 0);

    if (has_side)
        parser_advance(parser);
    if (parser_take(parser, "FROM"))
        return take_arguments(parser, node, ")");

    const uint32_t first = expression_take(parser);
    if (parser_take(parser, "FROM"))
        syntax_add_argument(parser, node, expression_take(parser));
    syntax_add_argument(parser, node, first);
    if (parser_take(parser, ","))
        return take_arguments(parser, node, ")");
    parser_expect(parser, ")");
    return syntax_extend(parser, node);
}

static void refuse_function(struct parser *parser, struct slice name)
{
    static const char *const equivalents[][2] = {
        {"to_date|to_timestamp|strptime|str_to_date", "declare the column with a FORMAT"},
        {"year|month|day|hour|date_part", "write extract(year FROM t)"},
        {"floor|ceil|ceiling|trunc", "to drop the fraction, write x - x % 1"},
        {"ifnull|nvl|isnull", "write coalesce(a, b)"},
        {"if|iif|decode", "write CASE WHEN a THEN b ELSE c END"},
    };
    const struct slice near = signature_suggest(name);

    for (size_t i = 0; i < COUNT_OF(equivalents); i++)
        if (parser_at(parser, equivalents[i][0]))
            parser_refuse(parser, name.data, "unknown function \"%s\"; %s",
                          slice_escape(name).string, equivalents[i][1]);
    if (near.size)
        parser_refuse(parser, name.data, "unknown function \"%s\"; did you mean %s?",
                      slice_escape(name).string, slice_escape(near).string);
    parser_refuse(parser, name.data,
                  "unknown function \"%s\"; upsertfs-schema(5) lists them. None depends on "
                  "the clock or on other rows; for the time of the load there is $commit_time",
                  slice_escape(name).string);
}

/* changed(c) or emptied(c). */
static uint32_t take_measure(struct parser *parser)
{
    const char *start = parser_here(parser);
    const enum batch_measure measure =
        parser_at(parser, "changed") ? MEASURE_CHANGED : MEASURE_EMPTIED;

    parser_advance(parser);
    parser_advance(parser);

    char *column = parser_take_name(parser, "a column's name");
    parser_expect(parser, ")");

    const uint32_t node = syntax_add(parser, OP_MEASURE, start, NULL, 0);
    syntax_at(parser, node)->index = measure;
    syntax_at(parser, node)->text = column;
    return node;
}

static uint32_t take_call(struct parser *parser)
{
    const struct slice name = parser->token.source;
    const struct signature *signature = signature_of_name(name);

    if (!signature) {
        refuse_function(parser, name);
        return 0;
    }
    parser_advance(parser);
    parser_advance(parser);
    if (signature->op == OP_CASE)
        return take_nullif(parser, name.data);
    if (signature->op == OP_TRIM)
        return take_trim(parser, name.data);

    const uint32_t node = syntax_add(parser, signature->op, name.data, NULL, 0);
    if (signature->op == OP_EXTRACT &&
        token_is((struct token[]){parser_peek(parser, 1)}, slice_of("FROM"))) {
        const char *start = parser_here(parser);

        syntax_add_argument(
            parser, node, syntax_add_constant(parser, TYPE_TEXT, parser_take_value(parser), start));
        parser_advance(parser);
    }
    do
        syntax_add_argument(parser, node, expression_take(parser));
    while (parser_take(parser, signature->op == OP_SUBSTR ? ",|FROM|FOR" : ","));
    if (!parser_take(parser, ")"))
        parser_expected(parser, "a comma, or ) after the arguments");
    return syntax_extend(parser, node);
}

/* A name with dots is that of a value within a JSON object. */
static uint32_t take_name(struct parser *parser)
{
    const char *start = parser_here(parser);
    struct buffer name = {0};

    do {
        if (!parser_at_name(parser) ||
            (!name.size && parser_at(parser, "FROM|AS|AND|OR|WHEN|THEN|ELSE|END|SELECT")))
            parser_expected_among(parser, "a column's name, a value or a function", "",
                                  parser->token.kind == TOKEN_WORD
                                      ? "if a column has that name, put it in double quotes"
                                      : "");
        buffer_add_string(&name, name.size ? "." : "");
        token_add_value(&name, &parser->token);
        parser_advance(parser);
    } while (parser_take(parser, "."));
    if (name.size > NAME_SIZE_MAX || !slice_trim(buffer_slice(&name)).size)
        parser_refuse(parser, start, "a name has from 1 to %d bytes; text goes in single quotes",
                      NAME_SIZE_MAX);
    parser_check(parser, buffer_status(&name));

    const uint32_t node = syntax_add_name(parser, parser_keep(parser, buffer_slice(&name), start));
    buffer_release(&name);
    return node;
}

/* Only the key of a lookup can be several values in brackets. */
static uint32_t take_bracketed(struct parser *parser, const char *start)
{
    const uint32_t first = expression_take(parser);

    if (!parser_take(parser, ",")) {
        if (!parser_take(parser, ")"))
            parser_expected(parser, "an operator, or a closing bracket");
        return first;
    }

    const uint32_t node = take_arguments(parser, add_unary(parser, OP_IN_TABLE, start, first), ")");
    const bool is_negated = parser_take(parser, "NOT");
    parser_expect(parser, "IN");
    syntax_set_lookup(parser, node,
                      (struct lookup){parser_take_table_name(parser, "the name of a table")});
    return is_negated ? add_unary(parser, OP_NOT, start, node) : node;
}

/* Jobs of lake services use these to take each file once, which needs no saying here. */
static bool take_time_filter(struct parser *parser)
{
    if (!parser_at(parser, "time_filter ("))
        return parser_take(parser, "$event_time BETWEEN run_start_time ( ) AND run_end_time ( )|"
                                   "$commit_time BETWEEN run_start_time ( ) AND run_end_time ( )");
    parser_advance(parser);
    return parser_skip_brackets(parser);
}

static uint32_t take_constant(struct parser *parser, const char *start)
{
    enum type_kind kind = parser->token.kind == TOKEN_NUMBER ? TYPE_DECIMAL
                          : parser_at(parser, "TRUE|FALSE")  ? TYPE_BOOLEAN
                                                             : TYPE_TEXT;

    if (parser_at(parser, "DATE|TIMESTAMP")) {
        kind = parser_at(parser, "DATE") ? TYPE_DATE : TYPE_TIMESTAMP;
        parser_advance(parser);
    }
    if (parser->token.kind == TOKEN_STRING && strchr("BbXx", parser->token.source.data[0]))
        parser_refuse(parser, start,
                      "a constant in bits or hexadecimal cannot be read; write it in decimal");
    return syntax_add_constant(parser, kind, parser_take_value(parser), start);
}

static uint32_t take_operand(struct parser *parser)
{
    const char *start = parser_here(parser);
    const struct token next = parser_peek(parser, 1);
    const enum token_kind kind = parser->token.kind;

    if (parser_take(parser, "NOT"))
        return add_unary(parser, OP_NOT, start, take_above(parser, BINDS_NOT));
    if (parser_take(parser, "-"))
        return add_unary(parser, OP_NEGATE, start, take_above(parser, BINDS_SIGN));
    if (parser_take(parser, "+"))
        return take_above(parser, BINDS_SIGN);
    if (parser_take(parser, "("))
        return take_bracketed(parser, start);
    if (parser_take(parser, "NULL"))
        return syntax_add(parser, OP_NULL, start, NULL, 0);
    if (parser_take(parser, "CASE"))
        return take_case(parser, start);
    if (take_time_filter(parser))
        return syntax_add_constant(parser, TYPE_BOOLEAN, "true", start);
    if (kind == TOKEN_NUMBER || kind == TOKEN_STRING || parser_at(parser, "TRUE|FALSE") ||
        (parser_at(parser, "DATE|TIMESTAMP") && next.kind == TOKEN_STRING))
        return take_constant(parser, start);
    if (parser_at(parser, "changed (|emptied ("))
        return take_measure(parser);
    if (parser_take(parser, "CAST (")) {
        uint32_t node = expression_take(parser);

        parser_expect(parser, "AS");
        node = take_type(parser, start, node);
        parser_expect(parser, ")");
        return syntax_extend(parser, node);
    }
    if (parser_at(parser, "CURRENT_DATE|CURRENT_TIMESTAMP|CURRENT_TIME|LOCALTIMESTAMP|SYSDATE") ||
        (parser_at(parser, "INTERVAL") && next.kind == TOKEN_STRING))
        refuse_function(parser, parser->token.source);
    return kind == TOKEN_WORD && token_is(&next, slice_of("(")) && !parser_at(parser, "WITH")
               ? take_call(parser)
               : take_name(parser);
}

/* How pg_dump writes IN: = ANY ((ARRAY[1, 2])::int[]). The first bracket has been taken. */
static uint32_t take_array(struct parser *parser, uint32_t node)
{
    size_t depth = 1;

    while (parser_take(parser, "("))
        depth++;
    parser_expect(parser, "ARRAY [");
    take_arguments(parser, node, "]");
    for (; depth; depth--) {
        while (parser_take(parser, "::"))
            sql_type_skip(parser);
        parser_expect(parser, ")");
    }
    return syntax_extend(parser, node);
}

static uint32_t take_in(struct parser *parser, const struct infix *infix, const char *start,
                        uint32_t left)
{
    if (infix->precedence == BINDS_COMPARISON)
        return take_array(parser, add_unary(parser, OP_IN, start, left));
    if (parser_at(parser, "( SELECT"))
        parser_refuse(
            parser, parser_here(parser),
            "there are no subqueries; to look for a key in a table, write IN and its name");
    if (parser_take(parser, "("))
        return take_arguments(parser, add_unary(parser, OP_IN, start, left), ")");

    const uint32_t node = add_unary(parser, OP_IN_TABLE, start, left);
    syntax_set_lookup(parser, node,
                      (struct lookup){parser_take_table_name(
                          parser, "a list in brackets, or the name of a table")});
    return node;
}

static uint32_t take_is(struct parser *parser, const char *start, uint32_t left)
{
    if (parser_take(parser, "NULL"))
        return add_unary(parser, OP_IS_NULL, start, left);

    const bool is_false = parser_at(parser, "FALSE");
    if (!parser_take(parser, "TRUE|FALSE"))
        parser_expected(parser, "NULL, TRUE or FALSE");

    const uint32_t test = is_false ? add_unary(parser, OP_NOT, start, left) : left;
    const uint32_t yes = syntax_add_constant(parser, TYPE_BOOLEAN, "true", start);
    return syntax_add(
        parser, OP_CASE, start,
        (uint32_t[]){test, yes, syntax_add_constant(parser, TYPE_BOOLEAN, "false", start)}, 3);
}

static uint32_t take_between(struct parser *parser, const char *start, uint32_t left)
{
    const uint32_t low = take_above(parser, BINDS_PATTERN);

    parser_expect(parser, "AND");

    const uint32_t high = take_above(parser, BINDS_PATTERN);
    const uint32_t from_low = add_binary(parser, OP_NOT_LESS, start, left, low);
    return add_binary(parser, OP_AND, start, from_low,
                      add_binary(parser, OP_NOT_GREATER, start, left, high));
}

/* Takes what follows an operator. */
static uint32_t take_right(struct parser *parser, const struct infix *infix, const char *start,
                           uint32_t left)
{
    if (infix->op == OP_IS_NULL)
        return take_is(parser, start, left);
    if (infix->op == OP_IN)
        return take_in(parser, infix, start, left);
    if (infix->op == OP_AND && infix->precedence == BINDS_PATTERN)
        return take_between(parser, start, left);

    const uint32_t node =
        add_binary(parser, infix->op, start, left, take_above(parser, infix->precedence));
    syntax_at(parser, node)->any_case = infix->any_case;
    while (infix->precedence <= BINDS_AND && parser_take(parser, infix->phrases))
        syntax_add_argument(parser, node, take_above(parser, infix->precedence));
    return node;
}

/* Takes an expression whose operators all bind tighter than `floor`. */
static uint32_t take_above(struct parser *parser, enum precedence floor)
{
    const char *start = parser_here(parser);
    /* An operator's right side is no deeper than its left. */
    const unsigned nests = floor == BINDS_ANY || floor == BINDS_NOT || floor == BINDS_SIGN;

    if (nests && parser->syntax.nesting > SYNTAX_NESTING_MAX)
        parser_refuse(parser, start, "this expression is nested more than %d deep; simplify it",
                      SYNTAX_NESTING_MAX);
    if (parser->status)
        return 0;
    parser->syntax.nesting += nests;

    uint32_t node = take_operand(parser);
    while (parser_take(parser, "::"))
        node = take_type(parser, start, node);
    for (const struct infix *infix; (infix = find_infix(parser)) && infix->precedence > floor;) {
        for (int i = 0; infix == &concatenation && i < 2; i++)
            parser_advance(parser);
        parser_take(parser, infix->phrases);
        node = take_right(parser, infix, start, node);
        if (infix->is_negated)
            node = add_unary(parser, OP_NOT, start, node);
    }
    parser->syntax.nesting -= nests;
    return node;
}

uint32_t expression_take(struct parser *parser)
{
    return take_above(parser, BINDS_ANY);
}
/* NOLINTEND(misc-no-recursion) */
