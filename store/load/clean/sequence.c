#include "load/clean/sequence.h"

bool sequence_part_is_settled(const struct binding *binding, uint64_t kinds, size_t part)
{
    const struct bound_column *column = &binding->bound[binding->sequence[part]];

    return !bound_column_is_given(column) || sequence_has_own_order(column) ||
           sequence_settled_kind(kinds, part) != TYPE_TEXT;
}

bool sequence_is_settled(const struct binding *binding, uint64_t kinds)
{
    for (size_t i = 0; i < binding->schema->sequence.count; i++)
        if (!sequence_part_is_settled(binding, kinds, i))
            return false;
    return true;
}

void sequence_describe(const struct binding *binding, uint64_t kinds, struct slice sequence,
                       struct buffer *out)
{
    struct sequence_order order;

    sequence_order_init(&order, binding->schema, binding->columns, kinds);
    sequence_order_spell(&order, sequence, ", ", "(empty)", out);
}
