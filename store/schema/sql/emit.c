#include "schema/sql/emit.h"

#include <stdio.h>

#include "schema/sql/build.h"

bool emit_start(struct parser *parser)
{
    struct expr_program *program = &parser->schema->query.program;

    if (parser_make_room(parser, &program->nodes, 0, sizeof *program->nodes))
        program->nodes[program->node_count++] = (struct expr_node){OP_NULL};
    return parser->status == 0;
}

uint32_t emit_node(struct parser *parser, struct expr_node node, struct slice source,
                   const uint32_t *arguments, size_t count)
{
    struct expr_program *program = &parser->schema->query.program;

    if (program->node_count > EXPR_NODES_MAX)
        parser_refuse(parser, source.data, SYNTAX_TOO_MANY);
    node.first = (uint32_t)program->node_count;
    node.arguments = (uint32_t)program->argument_count;
    node.argument_count = (uint32_t)count;
    for (size_t i = 0; i < count && parser_make_room(parser, &program->arguments,
                                                     program->argument_count, sizeof *arguments);
         i++) {
        program->arguments[program->argument_count++] = arguments[i];
        node.first = (uint32_t)min(node.first, program->nodes[arguments[i]].first);
    }
    if (!parser_make_room(parser, &program->nodes, program->node_count, sizeof node))
        return 0;
    node.source_offset = (uint32_t)(source.data - parser->schema->text.data);
    node.source_size = (uint32_t)source.size;
    program->nodes[program->node_count] = node;
    return (uint32_t)program->node_count++;
}

static struct slice source_of(const struct parser *parser, uint32_t node)
{
    return schema_source_of(parser->schema, emitted_at(parser, node));
}

uint32_t emit_around(struct parser *parser, enum expr_op op, struct type type, uint32_t argument)
{
    return emit_node(parser, (struct expr_node){op, type}, source_of(parser, argument), &argument,
                     1);
}

/* Gives a constant that is text so far its type, and that type's spelling. */
static void retype_constant(struct parser *parser, uint32_t node, struct type type)
{
    struct expr_node *constant = emitted_at(parser, node);
    const struct slice text = slice_trim(slice_of(constant->text));
    const char *origin = source_of(parser, node).data;
    const char *point = memchr(text.data, '.', text.size);
    char scratch[VALUE_MAX];
    struct slice clean = text;

    const char *cause = text.size
                            ? value_clean(type, &(struct value_options){0}, text, scratch, &clean)
                            : "is no value of that type; write IS NULL";
    if (cause && text.size)
        cause = value_clean(type, &parser->schema->values, text, scratch, &clean);
    if (cause)
        parser_refuse(parser, origin, "%s is wanted here, and '%s' %s", emit_describe(type),
                      slice_escape(text).string, cause);
    constant->text = parser_keep(parser, clean, origin);
    constant->type = type;
    if (type_is_number(type) && point && strspn(point + 1, "0123456789") == strlen(point + 1))
        constant->type.scale = (unsigned)min(strlen(point + 1), DECIMAL_PRECISION_MAX);
}

uint32_t emit_constant(struct parser *parser, struct type type, const char *text,
                       struct slice source)
{
    const uint32_t node =
        emit_node(parser, (struct expr_node){OP_CONSTANT, .text = (char *)text}, source, NULL, 0);

    if (node && type.kind != TYPE_TEXT)
        retype_constant(parser, node, type);
    return node;
}

const char *emit_describe(struct type type)
{
    if (type_is_number(type))
        return "a number";
    if (type_has_date(type))
        return type.kind == TYPE_DATE ? "a date" : "a timestamp";
    return type.kind == TYPE_BOOLEAN ? "a boolean" : "text";
}

void emit_refuse_type(struct parser *parser, uint32_t node, const char *why)
{
    if (!parser->status)
        parser_refuse(parser, source_of(parser, node).data, "%s is %s, but %s",
                      slice_escape(source_of(parser, node)).string,
                      emit_describe(emitted_at(parser, node)->type), why);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the expression, whose depth has a limit. */
void emit_mark_as_value(struct parser *parser, uint32_t number, struct type type)
{
    const struct expr_program *program = &parser->schema->query.program;
    struct expr_node *node = emitted_at(parser, number);
    const bool chooses = node->op == OP_COALESCE || node->op == OP_CASE || node->op == OP_LEAST ||
                         node->op == OP_GREATEST;
    const bool passes_on =
        node->argument_count == 1 && (node->op == OP_CAST || node->op == OP_TRIM ||
                                      node->op == OP_LTRIM || node->op == OP_RTRIM);

    if (parser->status || node->type.kind != TYPE_TEXT)
        return;
    node->heeds_null_text = true;
    node->takes_decimal_mark = type_is_number(type);
    for (size_t i = 0; (chooses || passes_on) && i < node->argument_count; i++)
        emit_mark_as_value(parser, program->arguments[node->arguments + i], type);
}

uint32_t emit_as(struct parser *parser, uint32_t node, enum type_kind kind)
{
    struct expr_node *given = emitted_at(parser, node);
    const struct type wanted = {kind};
    char why[64];

    if (parser->status || given->type.kind == kind ||
        (type_is_number(given->type) && type_is_number(wanted)))
        return node;
    if (given->op == OP_NULL || (given->op == OP_INPUT && given->type.kind == TYPE_TEXT)) {
        given->type = wanted;
        return node;
    }
    if (given->op == OP_CONSTANT && given->type.kind == TYPE_TEXT) {
        retype_constant(parser, node, wanted);
        return node;
    }
    emit_mark_as_value(parser, node, wanted);
    if (given->type.kind == TYPE_TEXT || (given->type.kind == TYPE_DATE && kind == TYPE_TIMESTAMP))
        return emit_around(parser, OP_CAST, wanted, node);
    snprintf(why, sizeof why, "%s is wanted here%s", emit_describe(wanted),
             kind == TYPE_TEXT ? "; CAST it AS text" : "");
    emit_refuse_type(parser, node, why);
    return 0;
}

uint32_t emit_as_text(struct parser *parser, uint32_t node)
{
    return emitted_at(parser, node)->type.kind == TYPE_TEXT
               ? node
               : emit_around(parser, OP_CAST, (struct type){TYPE_TEXT}, node);
}
