/* How sequence columns compare. `kinds` has two bits for each, as in struct inferred_state. */
#ifndef LOAD_CLEAN_SEQUENCE_H
#define LOAD_CLEAN_SEQUENCE_H

#include "load/bind/binding.h"
#include "storage/table/sequence_order.h"

/* Whether a sequence column compares by its own type, and not by what its values look like. */
static inline bool sequence_has_own_order(const struct bound_column *column)
{
    return column->is_declared || column->system == SYSTEM_FILE_NAME;
}

static inline uint64_t sequence_settle(uint64_t kinds, size_t part, enum type_kind kind)
{
    return kinds | (uint64_t)(kind == TYPE_DECIMAL ? 1 : 2) << 2 * part;
}

/* Whether the type of one, or of every, sequence column that the file supplies is already fixed. */
bool sequence_part_is_settled(const struct binding *binding, uint64_t kinds, size_t part);
bool sequence_is_settled(const struct binding *binding, uint64_t kinds);

/* Decodes a sequence, and adds its values to `out` for use in a message. */
void sequence_describe(const struct binding *binding, uint64_t kinds, struct slice sequence,
                       struct buffer *out);

#endif
