#include "schema/sql/check.h"

#include <errno.h>

#include "base/memory.h"
#include "expr/calendar.h"
#include "expr/cast.h"
#include "expr/regex.h"
#include "schema/sql/build.h"
#include "schema/sql/emit.h"
#include "schema/sql/names.h"
#include "schema/sql/signature.h"

enum {
    PLACES_SHOWN_MAX = 100
};

/* An operation whose arguments have been checked. */
struct operation {
    struct checker *checker;
    struct parser *parser;
    const struct syntax_node *syntax;
    struct expr_node node;
    uint32_t *arguments;
    size_t count;
};

static struct expr_node *argument_at(const struct operation *operation, size_t place)
{
    return emitted_at(operation->parser, operation->arguments[place]);
}

static void convert(struct operation *operation, size_t place, enum type_kind kind)
{
    operation->arguments[place] = emit_as(operation->parser, operation->arguments[place], kind);
}

static void wrap(struct operation *operation, size_t place, enum expr_op op)
{
    operation->arguments[place] =
        emit_around(operation->parser, op, (struct type){TYPE_TEXT}, operation->arguments[place]);
}

/* In CASE, the conditions have no part in the result. */
static bool is_result(const struct operation *operation, size_t place)
{
    return operation->node.op != OP_CASE || place % 2 || place + 1 == operation->count;
}

/* Gives all the results one type: that of any which is not text. To be compared, text is a
 * timestamp. */
static struct type unify(struct operation *operation, bool compares)
{
    struct type common = {TYPE_TEXT};
    bool has_text = false;

    for (size_t i = 0; i < operation->count; i++) {
        const struct type type = argument_at(operation, i)->type;

        if (!is_result(operation, i))
            continue;
        has_text |= type.kind == TYPE_TEXT;
        if (common.kind == TYPE_TEXT || (common.kind == TYPE_DATE && type.kind == TYPE_TIMESTAMP))
            common.kind = type_is_number(type) ? TYPE_DECIMAL : type.kind;
    }
    if (compares && has_text && common.kind == TYPE_DATE)
        common.kind = TYPE_TIMESTAMP;
    for (size_t i = 0; i < operation->count; i++) {
        convert(operation, i, is_result(operation, i) ? common.kind : TYPE_BOOLEAN);
        common.scale = (unsigned)max(common.scale, argument_at(operation, i)->type.scale);
    }
    return common;
}

static void refuse_ordering_untyped(struct operation *operation)
{
    for (size_t i = 0; i < operation->count; i++)
        if (!name_is_untyped(operation->checker, argument_at(operation, i)))
            return;
    parser_refuse(
        operation->parser, operation->syntax->source.data,
        "these columns have no declared type, so they would be ordered as text, with 9 after "
        "10; declare them, or CAST one, as in CAST(a AS decimal)");
}

static void check_comparison(struct operation *operation)
{
    const enum expr_op op = operation->node.op;
    const bool is_text = unify(operation, true).kind == TYPE_TEXT;

    if (op != OP_EQUAL && op != OP_NOT_EQUAL && op != OP_IN)
        refuse_ordering_untyped(operation);
    for (size_t i = 0;
         is_text && operation->checker->clause == CLAUSE_DELETE && i < operation->count; i++) {
        wrap(operation, i, OP_TRIM);
        wrap(operation, i, OP_LOWER);
    }
    operation->node.type.kind = TYPE_BOOLEAN;
}

/* Days can be added to a date, and one date taken from another. */
static void check_date_arithmetic(struct operation *operation)
{
    const bool subtracts = operation->node.op == OP_SUBTRACT;
    uint32_t *arguments = operation->arguments;

    if (!subtracts && !type_has_date(argument_at(operation, 0)->type)) {
        const uint32_t days = arguments[0];

        arguments[0] = arguments[1];
        arguments[1] = days;
    }
    for (size_t i = 0; i < 2; i++)
        if (argument_at(operation, i)->type.kind == TYPE_TIMESTAMP)
            emit_refuse_type(operation->parser, arguments[i],
                             "only dates have arithmetic; CAST it AS date, "
                             "or use extract(epoch FROM ...)");

    const bool is_span = subtracts && !type_is_number(argument_at(operation, 1)->type);
    convert(operation, 0, TYPE_DATE);
    convert(operation, 1, is_span ? TYPE_DATE : TYPE_DECIMAL);
    if (subtracts && !is_span)
        arguments[1] =
            emit_around(operation->parser, OP_NEGATE, (struct type){TYPE_DECIMAL}, arguments[1]);
    operation->node = (struct expr_node){is_span ? OP_DAYS_BETWEEN : OP_ADD_DAYS,
                                         {is_span ? TYPE_BIGINT : TYPE_DATE}};
}

/* pg_dump writes a constant like 'a'::text. */
static const struct syntax_node *find_constant(const struct operation *operation, size_t place)
{
    const struct syntax_node *syntax =
        syntax_at(operation->parser, operation->syntax->arguments[place]);

    while (syntax->op == OP_CAST && syntax->type.kind == TYPE_TEXT)
        syntax = syntax_at(operation->parser, syntax->arguments[0]);
    if (syntax->op == OP_CONSTANT)
        return syntax;
    parser_refuse(operation->parser, syntax->source.data, "this argument must be a constant");
    return NULL;
}

static void take_unit(struct operation *operation, const struct syntax_node *name)
{
    const char *units = operation->node.op == OP_EXTRACT ? CALENDAR_UNITS : CALENDAR_TRUNC_UNITS;
    struct slice rest = slice_of(units);

    while (!slice_equal_any_case(slice_take_item(&rest, '|'), slice_of(name->text))) {
        operation->node.index++;
        if (!rest.size) {
            parser_refuse(operation->parser, name->source.data, "unknown unit '%s'; there are %s",
                          name_escape(name->text).string, units);
            return;
        }
    }
}

static void take_regex(struct operation *operation, const struct syntax_node *pattern)
{
    const struct syntax_node *flags =
        operation->syntax->argument_count > 3 ? find_constant(operation, 3) : NULL;
    const char *letters = flags ? flags->text : "";
    const bool any_case =
        operation->syntax->any_case || strchr(letters, 'i') ||
        (operation->node.op == OP_MATCH && operation->checker->clause == CLAUSE_DELETE);
    struct regex *regex;

    if (flags && letters[strspn(letters, "gi")])
        parser_refuse(operation->parser, flags->source.data,
                      "the flags are g, for every match, and i, for any case");
    operation->node.text = pattern->text;
    operation->node.index =
        (any_case ? REGEX_ANY_CASE : 0) | (strchr(letters, 'g') ? REGEX_GLOBAL : 0);

    const int error = regex_new(&regex, pattern->text, operation->node.index);
    if (error == EBADMSG)
        parser_refuse(operation->parser, pattern->source.data,
                      "the regular expression has a fault: %s", error_message());
    parser_check(operation->parser, error);
    regex_destroy(regex);
}

/* An argument that must be a constant becomes a part of the node. */
static void take_constant(struct operation *operation, size_t place)
{
    const struct syntax_node *constant = find_constant(operation, place);
    uint64_t count = 0;

    if (!constant || place > 1)
        return;
    if (operation->node.op == OP_BUCKET) {
        if (!slice_to_number(slice_of(constant->text), &count) || count == 0 || count > INT32_MAX)
            parser_refuse(operation->parser, constant->source.data,
                          "bucket takes the number of buckets first, like bucket(4, id)");
        operation->node.index = (uint32_t)count;
    } else if (operation->node.op == OP_EXTRACT || operation->node.op == OP_DATE_TRUNC) {
        take_unit(operation, constant);
    } else {
        take_regex(operation, constant);
    }
}

static char letter_for(const struct signature *signature, size_t place)
{
    return char_lower(signature->arguments[strchr(signature->arguments, '*')
                                               ? 0
                                               : min(place, strlen(signature->arguments))]);
}

static void check_count(const struct operation *operation, const struct signature *signature)
{
    const size_t count = operation->syntax->argument_count;
    const size_t least = strspn(signature->arguments, "tnbsak");
    const size_t most =
        strchr(signature->arguments, '*') ? EXPR_ARGUMENTS_MAX : strlen(signature->arguments);

    if (signature->names[0] && (count < least || count > most))
        parser_refuse(operation->parser, operation->syntax->source.data,
                      "%.*s takes %s %zu argument%s, and has %zu",
                      (int)strcspn(signature->names, "|"), signature->names,
                      least == most   ? "exactly"
                      : count < least ? "at least"
                                      : "at most",
                      count < least ? least : most, (count < least ? least : most) == 1 ? "" : "s",
                      count);
}

/* How many places a number is spelled with, as far as the definition alone can tell. */
static unsigned count_places(const struct operation *operation)
{
    const struct expr_node *last = argument_at(operation, operation->count - 1);
    const unsigned first = argument_at(operation, 0)->type.scale;
    uint64_t places = 0;

    if (operation->node.op == OP_ROUND && operation->count > 1 && last->op == OP_CONSTANT)
        slice_to_number(slice_of(last->text), &places);
    else if (operation->node.op == OP_MULTIPLY)
        places = first + last->type.scale;
    else if (operation->node.op != OP_ROUND && operation->node.op != OP_DIVIDE)
        places = max(first, last->type.scale);
    return (unsigned)min(places, PLACES_SHOWN_MAX);
}

static void check_signature(struct operation *operation, const struct signature *signature)
{
    size_t given = 0;

    for (size_t place = 0; place < operation->syntax->argument_count && !operation->parser->status;
         place++) {
        const char letter = letter_for(signature, place);

        if (letter == 'k') {
            take_constant(operation, place);
            continue;
        }
        /* 7 and 7.00 are one key. */
        if (signature->op == OP_BUCKET && type_is_number(argument_at(operation, given)->type))
            operation->arguments[given] =
                emit_around(operation->parser, OP_CAST, (struct type){TYPE_DECIMAL},
                            operation->arguments[given]);
        if (letter == 'a')
            operation->arguments[given] =
                emit_as_text(operation->parser, operation->arguments[given]);
        else
            convert(operation, given,
                    letter == 't'   ? TYPE_TEXT
                    : letter == 'n' ? TYPE_DECIMAL
                    : letter == 'b' ? TYPE_BOOLEAN
                                    : TYPE_TIMESTAMP);
        if (signature->op == OP_LIKE &&
            (operation->syntax->any_case || operation->checker->clause == CLAUSE_DELETE))
            wrap(operation, given, OP_LOWER);
        given++;
    }
    operation->node.type.kind = signature->result;
    if (signature->result == TYPE_DECIMAL && !operation->parser->status)
        operation->node.type.scale = count_places(operation);
}

static void check_cast(struct operation *operation)
{
    const struct type to = operation->node.type = operation->syntax->type;
    const struct expr_node *given = argument_at(operation, 0);

    if (!cast_is_possible(given->type, to))
        emit_refuse_type(operation->parser, operation->arguments[0],
                         "no CAST turns that into this type; to read a "
                         "count as a date, declare the column with a FORMAT");
    /* A constant is checked now, and a column is read as its file and its options say. */
    if (given->type.kind == TYPE_TEXT && (given->op == OP_CONSTANT || given->op == OP_INPUT))
        convert(operation, 0, type_has_date(to) ? TYPE_TIMESTAMP : to.kind);
    else if (to.kind != TYPE_TEXT)
        emit_mark_as_value(operation->parser, operation->arguments[0], to);
}

static void check_operation(struct operation *operation, const struct signature *signature)
{
    const enum expr_op op = operation->node.op;

    if (op == OP_IS_NULL) {
        operation->node.type.kind = TYPE_BOOLEAN;
    } else if (op == OP_CAST) {
        check_cast(operation);
    } else if (op == OP_IN || (op >= OP_EQUAL && op <= OP_NOT_GREATER)) {
        check_comparison(operation);
    } else if ((op == OP_ADD || op == OP_SUBTRACT) &&
               (type_has_date(argument_at(operation, 0)->type) ||
                type_has_date(argument_at(operation, 1)->type))) {
        check_date_arithmetic(operation);
    } else if (signature && signature->arguments) {
        check_signature(operation, signature);
    } else {
        operation->node.type = unify(operation, false);
        if ((op == OP_LEAST || op == OP_GREATEST) && operation->count > 1)
            refuse_ordering_untyped(operation);
    }
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the expression, whose depth has a limit. */

/* A delete's other columns are not computed, so DELETE WHEN computes for itself those that it
 * names. */
static uint32_t check_item_again(struct checker *checker, size_t item)
{
    const struct type type = name_item_type(checker, item);

    checker->clause = CLAUSE_SELECT;

    const uint32_t node = check_expression(checker, checker->item_syntax[item]);
    checker->clause = CLAUSE_DELETE;
    if (type.kind == TYPE_TEXT)
        return emit_as_text(checker->parser, node);
    return emitted_at(checker->parser, node)->type.kind == TYPE_TEXT
               ? emit_as(checker->parser, node, type_has_date(type) ? TYPE_TIMESTAMP : type.kind)
               : node;
}

static uint32_t check_name(struct checker *checker, const struct syntax_node *syntax)
{
    const size_t item = name_index_find(&checker->items, slice_of(syntax->text));

    if (checker->clause == CLAUSE_SELECT || item >= checker->parser->schema->query.item_count)
        return name_emit_input(checker, syntax);
    if (checker->clause == CLAUSE_DELETE)
        return check_item_again(checker, item);
    return emit_node(checker->parser,
                     (struct expr_node){OP_OUTPUT, name_item_type(checker, item),
                                        .index = (uint32_t)item, .empty_is_null = true},
                     syntax->source, NULL, 0);
}

uint32_t check_expression(struct checker *checker, uint32_t number)
{
    struct parser *parser = checker->parser;
    const struct syntax_node *syntax = syntax_at(parser, number);
    const struct signature *signature = signature_of_op(syntax->op);
    const bool was_optional = checker->is_optional;

    if (parser->status)
        return 0;
    if (syntax->op == OP_NULL)
        return emit_node(parser, (struct expr_node){OP_NULL}, syntax->source, NULL, 0);
    if (syntax->op == OP_CONSTANT)
        return emit_constant(parser, syntax->type, syntax->text, syntax->source);
    if (syntax->op == OP_MEASURE || (syntax->op == OP_INPUT && checker->clause == CLAUSE_HOLD))
        return name_emit_measure(checker, syntax);
    if (syntax->op == OP_IN_TABLE && checker->clause == CLAUSE_HOLD)
        parser_refuse(parser, syntax->source.data,
                      "HOLD WHEN sees no rows; use EXPECT ... ON VIOLATION HOLD");
    if (syntax->op == OP_INPUT)
        return check_name(checker, syntax);

    struct operation operation = {checker,
                                  parser,
                                  syntax,
                                  {syntax->op, .index = syntax->index},
                                  memory_zeroed(syntax->argument_count, sizeof(uint32_t))};
    const bool has_letters = signature && signature->arguments;
    if (!operation.arguments) {
        parser_check(parser, ENOMEM);
        return 0;
    }
    if (has_letters)
        check_count(&operation, signature);
    checker->is_optional |= syntax->op == OP_COALESCE;
    for (size_t i = 0; i < syntax->argument_count && !parser->status; i++)
        if (!has_letters || letter_for(signature, i) != 'k')
            operation.arguments[operation.count++] =
                check_expression(checker, syntax->arguments[i]);
    checker->is_optional = was_optional;
    if (!parser->status)
        check_operation(&operation, signature);

    const uint32_t node =
        emit_node(parser, operation.node, syntax->source, operation.arguments, operation.count);
    memory_free(operation.arguments);
    return node;
}
/* NOLINTEND(misc-no-recursion) */
