#include "load/clean/sequence.h"

#include "value/key.h"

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
    char scratch[VALUE_MAX];

    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        const struct bound_column *column = &binding->bound[binding->sequence[i]];
        struct type settled = {.kind = sequence_settled_kind(kinds, i)};
        bool is_collated = collation_has_order(column->collation);
        struct type own = is_collated ? collation_type(column->collation) : column->type;
        struct slice value =
            key_take_part(&sequence, sequence_has_own_order(column) ? own : settled, scratch);

        buffer_add_string(out, i ? ", " : "");
        if (value.size && is_collated)
            collation_describe(column->collation, value, out);
        else
            buffer_add_slice(out, value.size ? value : slice_of("(empty)"));
    }
}
