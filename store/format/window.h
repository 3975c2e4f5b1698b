/*
 * A sliding window over a file's text: decompressed, in UTF-8, checked, and without a final Ctrl-Z.
 * An offset counts bytes of that text from its start, so it stays valid when the window moves.
 *
 *   storage:  | spent | text from `keep` on | unchecked tail | free | padding |
 */
#ifndef FORMAT_WINDOW_H
#define FORMAT_WINDOW_H

#include "format/compression.h"
#include "format/encoding.h"

enum {
    TEXT_WINDOW_PADDING = 64, /* this many bytes after the text may be read, and mean nothing */
};

/* It points into itself, so it must not be moved. */
struct text_window {
    struct decompressor decompressor;
    struct decoder decoder;
    char *storage;
    size_t capacity;
    uint64_t base; /* the offset of the storage's first byte */
    uint64_t keep; /* set by the caller: the text before this offset is no longer needed */
    size_t size;   /* bytes of storage that hold spent or checked text */
    size_t filled; /* `size` plus the unchecked tail */
    bool ended;    /* no more text will come */
};

/* Release it after a failure too. */
int text_window_init(struct text_window *window, struct byte_input input, const char *encoding);
void text_window_release(struct text_window *window);

/* The text from `offset` on. Valid until the window is extended. */
static inline struct slice text_window_text(const struct text_window *window, uint64_t offset)
{
    size_t skipped = (size_t)(offset - window->base);

    return (struct slice){window->storage + skipped, window->size - skipped};
}

/* Adds whole characters to the text, or sets `ended`. Any error lies just after the text. */
int text_window_extend(struct text_window *window);

/* Replaces the contents with a copy of `text`, which starts at `offset`, and sets `ended`. */
int text_window_fill(struct text_window *window, uint64_t offset, struct slice text);

/* Whether the last error came from reading the input, rather than from the file's contents. */
bool text_window_input_failed(const struct text_window *window);

#endif
