#include "load/clean/sequence.h"

#include "value/key.h"

bool sequence_is_settled(const struct binding *binding, uint64_t kinds)
{
    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        const struct cell *cell = &binding->cells[binding->sequence[i]];

        if (cell_is_given(cell) && !sequence_has_own_order(cell) &&
            sequence_settled_kind(kinds, i) == TYPE_TEXT)
            return false;
    }
    return true;
}

void sequence_describe(const struct binding *binding, uint64_t kinds, struct text sequence,
                       struct buffer *out)
{
    char scratch[VALUE_MAX];

    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        const struct cell *cell = &binding->cells[binding->sequence[i]];
        struct type settled = {.kind = sequence_settled_kind(kinds, i)};
        bool is_collated = collation_has_order(cell->collation);
        struct type own = is_collated ? collation_type(cell->collation) : cell->type;
        struct text value =
            key_take_part(&sequence, sequence_has_own_order(cell) ? own : settled, scratch);

        buffer_add_string(out, i ? ", " : "");
        if (value.size && is_collated)
            collation_describe(cell->collation, value, out);
        else
            buffer_add_text(out, value.size ? value : text_of("(empty)"));
    }
}
