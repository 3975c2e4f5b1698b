/*
 * Renders a chain of one key's decisions (see storage/table/history_cursor.h) oldest first, though
 * it can only be walked newest first.
 *
 * A short chain is rendered in one walk, and its lines are then reversed. For a long one, that walk
 * keeps no lines. It notes evenly spaced marks, which cut the chain into segments. Each segment is
 * later walked again to list its batches, and these are rendered in reverse. So a chain takes time
 * in proportion to its length, and a seek within it costs one segment.
 */
#ifndef VIEW_CHAIN_H
#define VIEW_CHAIN_H

#include "base/buffer.h"

struct view;

/*
 * Adds the line, if there is one, for the decision that `*batch` made about the key, and moves
 * `*batch` to the decision before. If `out` is NULL it only moves.
 */
typedef int chain_step_fn(struct view *view, struct slice key, uint64_t *batch, struct buffer *out);

/* A walk of the chain stops when it reaches a batch that has expired. */
struct chain {
    struct slice key;
    uint64_t newest; /* the batch of its newest decision */
    chain_step_fn *step;
};

/*
 * Adds the next piece of the chain's lines. `*resume` is 0 to start. Afterwards it is 0 if the
 * chain is complete, and otherwise the last batch that was rendered.
 */
int chain_render(struct view *view, const struct chain *chain, uint64_t *resume,
                 struct buffer *out);

#endif
