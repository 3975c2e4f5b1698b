#include "storage/table/sequence_order.h"

#include "value/key.h"

void sequence_order_init(struct sequence_order *order, const struct schema *schema,
                         const struct column_set *columns, uint64_t kinds)
{
    order->count = min(schema->sequence.count, SCHEMA_KEY_COLUMNS_MAX);
    for (size_t i = 0; i < order->count; i++) {
        const char *name = schema->sequence.items[i];
        const struct declared_column *declared = schema_column(schema, name);
        const size_t at = name_index_find(&columns->names, slice_of(name));

        order->collations[i] = at < columns->count ? columns->items[at].collation : COLLATION_BYTES;
        order->types[i] = collation_has_order(order->collations[i])
                              ? collation_type(order->collations[i])
                          : declared ? declared->type
                                     : (struct type){sequence_settled_kind(kinds, i)};
    }
}

void sequence_order_spell(const struct sequence_order *order, struct slice sequence,
                          const char *separator, const char *empty, struct buffer *out)
{
    char scratch[VALUE_MAX];

    for (size_t i = 0; i < order->count; i++) {
        const struct slice value = key_take_part(&sequence, order->types[i], scratch);

        buffer_add_string(out, i ? separator : "");
        if (value.size && collation_has_order(order->collations[i]))
            collation_describe(order->collations[i], value, out);
        else
            buffer_add_slice(out, value.size ? value : slice_of(empty));
    }
}
