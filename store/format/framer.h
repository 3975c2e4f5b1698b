/*
 * Cuts a file into records, a chunk at a time, for the formats that have no header. It passes over
 * skip_lines, holds back a footer and checks a trailer. A format says only where a record ends.
 */
#ifndef FORMAT_FRAMER_H
#define FORMAT_FRAMER_H

#include "format/request.h"
#include "format/window.h"

/* The record that some text starts with. */
struct cut {
    size_t size;         /* of the text that it takes up; 0 if more text is needed to tell */
    struct slice record; /* within that text. With no `data` it is not a record, and has no line. */
    bool is_blank;       /* it counts as a line, but is not data */
    bool lacks_line_end;
};

struct cut_request {
    struct slice text; /* not empty, unless `is_last` */
    bool is_last;      /* no text follows it, so a cut of size 0 ends the file */
    bool is_skipped;   /* skip_lines passes over this record */
    uint64_t line;
};

/* EBADMSG fails the file. */
typedef int cut_fn(void *context, const struct cut_request *request, struct cut *cut);

/* A cut_fn for lines that end with LF, CRLF or CR. */
int cut_line(void *context, const struct cut_request *request, struct cut *cut);

/* Where a record is in the window. */
struct frame {
    uint64_t offset;
    uint64_t line;
    uint32_t size;
    bool ended;
    uint8_t lead; /* how many bytes before it belong to it, as a descriptor word does */
};

/* It must not move once it is started. */
struct framer {
    const struct read_request *request;
    struct text_window window;
    cut_fn *cut;
    void *context;
    bool cuts_plain_lines; /* `cut` gives an ordinary line as it is, so it need not be asked */

    uint64_t offset; /* of the text that has not been cut yet */
    uint64_t lines;  /* before that */
    bool is_at_end;
    bool lacks_line_end;

    struct frame *frames;
    size_t capacity;
    size_t count;
    size_t ready; /* the first so many are the chunk. The others may be the footer. */
};

/* Opens the window, as text_window_init does. Release it after a failure too. */
int framer_init(struct framer *framer, const struct read_request *request, const char *encoding);
void framer_release(struct framer *framer);

/* The text that has not been cut yet: at least `size` bytes, if there are so many. */
int framer_peek(struct framer *framer, size_t size, struct slice *text);

/* Passes over what comes before the data, and fills in where that starts. Set `cut` first. */
int framer_find_data(struct framer *framer, struct data_layout *data);

/* Drops the chunk, and cuts the next. It is empty only at the end of the data. */
int framer_next_chunk(struct framer *framer);

static inline struct slice framer_text(const struct framer *framer, const struct frame *frame)
{
    return (struct slice){text_window_text(&framer->window, frame->offset).data, frame->size};
}

/* Makes a copy of the parent's frames `from` to `ready` the chunk of a framer that has no input. */
int framer_copy_chunk(struct framer *fork, const struct framer *parent, size_t from);

#endif
