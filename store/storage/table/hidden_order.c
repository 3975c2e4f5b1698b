#include "storage/table/hidden_order.h"

enum {
    ITEM_BITS = 4
};

uint64_t hidden_order_of(const struct column_set *columns, const struct schema *schema)
{
    return hidden_order_extend(columns->hidden_order, schema);
}

uint64_t hidden_order_extend(uint64_t order, const struct schema *schema)
{
    for (size_t i = 0; i < schema->partitioning.count; i++) {
        const enum system_column system = system_column_of(schema->partitioning.items[i]);

        order |= (uint64_t)system << ITEM_BITS * hidden_order_find(order, system);
    }
    return order;
}

enum system_column hidden_order_take(uint64_t *order)
{
    const enum system_column first = (enum system_column)(*order % (1 << ITEM_BITS));

    *order >>= ITEM_BITS;
    return first;
}

size_t hidden_order_find(uint64_t order, enum system_column system)
{
    size_t place = 0;

    while (order && hidden_order_take(&order) != system)
        place++;
    return place;
}
