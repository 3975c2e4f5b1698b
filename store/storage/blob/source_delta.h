/*
 * An extent as a delta of another source, its base. It is a list of steps, each of which adds:
 *
 *   slice   some bytes of its own; and then bytes of the base,
 *   number  which start this far after those of the step before, or after offset 0,
 *   number  and are this many
 *
 * Copies only move forward, also from one extent to the next. So reading a source from its start
 * reads each base in its chain once.
 */
#ifndef STORAGE_BLOB_SOURCE_DELTA_H
#define STORAGE_BLOB_SOURCE_DELTA_H

#include "base/varint.h"

struct source_delta_step {
    struct slice literal;
    uint64_t from; /* in the base */
    uint64_t size;
};

/* `copied_to` is where the last step's bytes end in the base, or 0 for the first step. */
void source_delta_add(struct buffer *delta, uint64_t copied_to, struct source_delta_step step);

struct source_delta_cursor {
    struct slice delta;
    struct unpack rest;
    struct source_delta_step step;
    uint64_t step_start;
};

static inline struct source_delta_cursor source_delta_start(struct slice delta)
{
    return (struct source_delta_cursor){delta, unpack_of(delta)};
}

/*
 * Gives what is left of the step that has byte `offset` of the extent, quickly if offsets ascend.
 * False if the delta is malformed or ends before that.
 */
bool source_delta_seek(struct source_delta_cursor *cursor, uint64_t offset,
                       struct source_delta_step *rest);

#endif
