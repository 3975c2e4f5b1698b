/*
 * Serves reads at any offset from a body that can only be rendered in order, piece by piece. It
 * keeps a window of the last few megabytes, since the kernel's reads come a little out of order. It
 * also saves a checkpoint about every megabyte, so a seek into a part that was rendered before
 * resumes from close by.
 */
#ifndef VIEW_SEEK_INDEX_H
#define VIEW_SEEK_INDEX_H

#include "base/buffer.h"
#include "storage/kv/kv_key.h"

struct view;

enum {
    SEEK_INDEX_PIECE_SIZE = 1 << 20
};

/* A point between two pieces. All zeros is the start. Each view type defines the members' use. */
struct position {
    uint64_t batch;
    uint64_t item;
    uint64_t offset;
    uint64_t lines;
    uint64_t digest;
    size_t key_size;
    char key[ENCODED_KEY_MAX];
};

/* Adds the next piece, which may be empty, and moves on. At the end it clears `more` instead. */
typedef int render_fn(struct view *view, struct position *position, struct buffer *out, bool *more);

/* Whether a render_fn whose piece began at `start` should stop, so that the window stays small. */
static inline bool seek_index_piece_is_full(const struct buffer *out, size_t start)
{
    return out->size - start >= SEEK_INDEX_PIECE_SIZE;
}

/*
 * Cheaply finds a position at or before `offset`, and sets `*start` to its offset in the body. On
 * entry both describe the start of the body, and they may be left so.
 */
typedef int locate_fn(struct view *view, uint64_t offset, struct position *position,
                      uint64_t *start);

struct view_body {
    struct view *view;
    render_fn *render;
    locate_fn *locate; /* may be NULL */
    uint64_t size;
};

/* Start one as {0}. */
struct seek_index {
    struct buffer window;
    uint64_t start;           /* the window's offset in the body */
    struct position position; /* at the window's end */
    struct checkpoint *checkpoints;
    size_t count;
    size_t capacity;
};

int seek_index_read(struct seek_index *seek_index, const struct view_body *body, char *into,
                    size_t size, uint64_t offset);

size_t seek_index_footprint(const struct seek_index *seek_index);

/* Frees the window; the seek index can still be used. */
void seek_index_trim(struct seek_index *seek_index);
void seek_index_release(struct seek_index *seek_index);

#endif
