/* A selection vector: some rows of a record batch, in order. */
#ifndef LOAD_CLEAN_SELECTION_H
#define LOAD_CLEAN_SELECTION_H

#include "format/reader.h"

struct selection {
    size_t count;
    uint16_t rows[RECORD_BATCH_ROWS];
};

static inline void selection_init(struct selection *selection, size_t from, size_t to)
{
    selection->count = to - from;
    for (size_t i = 0; i < to - from; i++)
        selection->rows[i] = (uint16_t)(from + i);
}

/* These two give and take a selection as a bit for each row. */
static inline uint64_t selection_bits(const struct selection *selection)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < selection->count; i++)
        bits |= UINT64_C(1) << selection->rows[i];
    return bits;
}

static inline void selection_set_bits(struct selection *selection, uint64_t bits)
{
    for (selection->count = 0; bits; bits &= bits - 1)
        selection->rows[selection->count++] = (uint16_t)__builtin_ctzll(bits);
}

#endif
