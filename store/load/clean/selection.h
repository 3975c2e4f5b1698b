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

#endif
