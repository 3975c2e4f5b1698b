#include "storage/blob/source_delta.h"

void source_delta_add(struct buffer *delta, uint64_t copied_to, struct source_delta_step step)
{
    pack_slice(delta, step.literal);
    pack_number(delta, step.from - copied_to);
    pack_number(delta, step.size);
}

bool source_delta_seek(struct source_delta_cursor *cursor, uint64_t offset,
                       struct source_delta_step *rest)
{
    struct source_delta_step *step = &cursor->step;

    if (offset < cursor->step_start)
        *cursor = source_delta_start(cursor->delta);
    while (offset - cursor->step_start >= step->literal.size + step->size) {
        if (!unpack_has_more(&cursor->rest))
            return false;
        cursor->step_start += step->literal.size + step->size;
        step->literal = unpack_slice(&cursor->rest);
        step->from += step->size + unpack_number(&cursor->rest);
        step->size = unpack_number(&cursor->rest);
    }

    const uint64_t done = offset - cursor->step_start;
    const size_t of_literal = min(done, step->literal.size);
    const uint64_t of_copy = done - of_literal;
    *rest = (struct source_delta_step){slice_after(step->literal, of_literal), step->from + of_copy,
                                       step->size - of_copy};
    return !cursor->rest.failed;
}
