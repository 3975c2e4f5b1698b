/* Writes what edited_file.h reads. */
#ifndef FORMAT_EDITED_WRITER_H
#define FORMAT_EDITED_WRITER_H

#include "format/edited_file.h"

/* Start one as {0}. */
struct edited_writer {
    struct buffer text;  /* the CSV, which the caller may take away at any time */
    struct buffer parts; /* the edits of each file that has been finished */
    bool is_irregular;   /* some record is more than its line of CSV says */

    uint64_t header_size; /* 0 until the file in hand has one */
    struct buffer runs;
    struct buffer last_shape;
    uint64_t run_length;
    uint64_t line;
    struct buffer shape;
    struct buffer room;
};

/* `erased` has a bit for each row. */
int edited_writer_add(struct edited_writer *writer, const struct reader *reader,
                      const struct record_batch *batch, uint64_t erased);
int edited_writer_finish_file(struct edited_writer *writer, const struct reader *reader,
                              const struct reader_summary *summary);
void edited_writer_release(struct edited_writer *writer);

#endif
