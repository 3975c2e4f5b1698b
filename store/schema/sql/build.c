#include "schema/sql/build.h"

#include <errno.h>

#include "base/memory.h"

int syntax_init(struct syntax_tree *syntax)
{
    syntax->nodes = memory_zeroed(1, sizeof *syntax->nodes);
    syntax->count = syntax->nodes != NULL;
    return syntax->nodes ? 0 : ENOMEM;
}

void syntax_release(struct syntax_tree *syntax)
{
    for (size_t i = 0; i < syntax->count; i++)
        memory_free(syntax->nodes[i].arguments);
    memory_free(syntax->nodes);
}

uint32_t syntax_add(struct parser *parser, enum expr_op op, const char *start,
                    const uint32_t *arguments, size_t count)
{
    struct syntax_tree *syntax = &parser->syntax;

    if (syntax->count > EXPR_NODES_MAX)
        parser_refuse(parser, start, SYNTAX_TOO_MANY);
    if (!parser_make_room(parser, &syntax->nodes, syntax->count, sizeof *syntax->nodes))
        return 0;

    const uint32_t node = (uint32_t)syntax->count++;
    syntax->nodes[node] =
        (struct syntax_node){op, .source = {start, (size_t)(parser->previous_end - start)}};
    for (size_t i = 0; i < count; i++)
        syntax_add_argument(parser, node, arguments[i]);
    return node;
}

void syntax_add_argument(struct parser *parser, uint32_t node, uint32_t argument)
{
    struct syntax_node *parent = syntax_at(parser, node);

    if (!parser_make_room(parser, &parent->arguments, parent->argument_count, sizeof argument))
        return;
    parent->arguments[parent->argument_count++] = argument;
    parent->height = (unsigned)max(parent->height, syntax_at(parser, argument)->height + 1);
    syntax_extend(parser, node);
    if (parent->height > SYNTAX_HEIGHT_MAX)
        parser_refuse(parser, parent->source.data,
                      "this expression is nested too deep, or chains over %d "
                      "operations; simplify it",
                      SYNTAX_HEIGHT_MAX);
}

uint32_t syntax_extend(struct parser *parser, uint32_t node)
{
    struct slice *source = &syntax_at(parser, node)->source;

    if (!parser->status)
        source->size = (size_t)(parser->previous_end - source->data);
    return node;
}

uint32_t syntax_add_constant(struct parser *parser, enum type_kind kind, const char *text,
                             const char *start)
{
    char *kept = parser_keep(parser, slice_of(text), start);
    const uint32_t node = syntax_add(parser, OP_CONSTANT, start, NULL, 0);

    syntax_at(parser, node)->type.kind = kind;
    syntax_at(parser, node)->text = kept;
    return node;
}

uint32_t syntax_add_name(struct parser *parser, char *name)
{
    const uint32_t node = syntax_add(parser, OP_INPUT, schema_builder_origin(name), NULL, 0);

    syntax_at(parser, node)->text = name;
    return node;
}

void syntax_set_lookup(struct parser *parser, uint32_t node, struct lookup lookup)
{
    struct query *query = &parser->schema->query;
    struct syntax_node *syntax = syntax_at(parser, syntax_extend(parser, node));

    if (syntax->argument_count > SCHEMA_KEY_COLUMNS_MAX)
        parser_refuse(parser, syntax->source.data, "a key has at most %d columns",
                      SCHEMA_KEY_COLUMNS_MAX);
    syntax->index = (uint32_t)query->lookup_count;
    lookup.width = (uint32_t)syntax->argument_count;
    if (parser_make_room(parser, &query->lookups, query->lookup_count, sizeof lookup))
        query->lookups[query->lookup_count++] = lookup;
}
