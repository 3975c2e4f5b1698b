#include "expr/verify.h"

static bool has_sound_index(const struct expr_node *node, struct expr_bounds bounds)
{
    switch (node->op) {
    case OP_INPUT:
        return node->index < bounds.inputs;
    case OP_OUTPUT:
        return node->index < bounds.outputs;
    case OP_IN_TABLE:
        return node->index < bounds.lookups;
    case OP_BUCKET:
        return node->index > 0;
    case OP_MEASURE:
    case OP_CONSTANT:
    case OP_MATCH:
    case OP_REGEXP_REPLACE:
        return node->text != NULL;
    default:
        return (unsigned)node->op < OP_COUNT;
    }
}

bool expr_program_is_sound(const struct expr_program *program, struct expr_bounds bounds)
{
    for (size_t i = 0; i < program->node_count; i++) {
        const struct expr_node *node = &program->nodes[i];

        if (!has_sound_index(node, bounds) || node->first > i ||
            (size_t)node->arguments + node->argument_count > program->argument_count ||
            (size_t)node->source_offset + node->source_size > bounds.source_size)
            return false;
        for (size_t place = 0; place < node->argument_count; place++)
            if (program->arguments[node->arguments + place] >= i)
                return false;
    }
    return true;
}
