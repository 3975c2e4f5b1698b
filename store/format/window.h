/*
 * A sliding window over a file's text: decompressed, in UTF-8, checked, and without a final Ctrl-Z.
 * Or over its bytes, only decompressed. An offset counts bytes of that text from its start, so it
 * stays valid when the window moves.
 *
 *   storage:  | spent | text from `keep` on | unchecked tail | free | padding |
 */
#ifndef FORMAT_WINDOW_H
#define FORMAT_WINDOW_H

#include "format/dialect.h"

enum {
    TEXT_WINDOW_PADDING = 64, /* this many bytes after the text may be read, and mean nothing */
};

/* In text, each NUL is replaced by this byte, which UTF-8 never has. */
#define TEXT_NUL '\xF7'

#define TEXT_DROPPED_UPLOAD                                                                        \
    "NUL bytes, as an upload does that was preallocated and then dropped; deliver it again"

static inline bool text_has_nul(struct slice text)
{
    return text.size && memchr(text.data, TEXT_NUL, text.size);
}

/* Adds a window's text, with each NUL as \x00. */
void text_add_showing_nuls(struct buffer *out, struct slice text);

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
    bool is_binary;
    bool has_nuls; /* some text so far has had one */
    bool ends_with_nul;
};

/* With a NULL `encoding` the window is binary. Release it after a failure too. */
int text_window_init(struct text_window *window, struct byte_input input,
                     enum compression_set compressions, const char *encoding);
void text_window_release(struct text_window *window);

/* The text from `offset` on. Valid until the window is extended. */
static inline struct slice text_window_text(const struct text_window *window, uint64_t offset)
{
    size_t skipped = (size_t)(offset - window->base);

    return (struct slice){window->storage + skipped, window->size - skipped};
}

/* Adds whole characters to the text, or sets `ended`. Any error lies just after the text. */
int text_window_extend(struct text_window *window);

/* Reads and drops the text before `offset`, unless the window has reached it. */
int text_window_reach(struct text_window *window, uint64_t offset);

/* For bytes that are appended to a file: EBADMSG unless they are compressed and encoded as it is.
 */
int text_window_check_continues(const struct text_window *window, const struct dialect *file);

/* EBADMSG, for a record at `line` that starts with `text` and is over RECORD_SIZE_MAX. */
int text_window_refuse_size(const struct text_window *window, struct slice text, uint64_t line);

/* Replaces the contents with a copy of `text`, which starts at `offset`, and sets `ended`. */
int text_window_fill(struct text_window *window, uint64_t offset, struct slice text);

/* Whether the last error came from reading the input, rather than from the file's contents. */
bool text_window_input_failed(const struct text_window *window);

#endif
