/* How a table's sequence columns compare, which decides how a sequence is encoded. */
#ifndef STORAGE_TABLE_SEQUENCE_ORDER_H
#define STORAGE_TABLE_SEQUENCE_ORDER_H

#include "storage/table/definition.h"

/* The type that an undeclared sequence column's first value fixed; TYPE_TEXT if none has yet. */
static inline enum type_kind sequence_settled_kind(uint64_t kinds, size_t part)
{
    static const enum type_kind settled[] = {TYPE_TEXT, TYPE_DECIMAL, TYPE_TIMESTAMP, TYPE_TEXT};

    return settled[kinds >> 2 * part & 3];
}

struct sequence_order {
    size_t count;
    struct type types[SCHEMA_KEY_COLUMNS_MAX];
    enum collation collations[SCHEMA_KEY_COLUMNS_MAX];
};

/* `kinds` is as in struct inferred_state. */
void sequence_order_init(struct sequence_order *order, const struct schema *schema,
                         const struct column_set *columns, uint64_t kinds);

/* Decodes a sequence, and adds its values with `separator` between them, and `empty` for none. */
void sequence_order_spell(const struct sequence_order *order, struct slice sequence,
                          const char *separator, const char *empty, struct buffer *out);

#endif
