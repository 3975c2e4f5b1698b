/* Where the records of a fixed-width file end: at a line end, at a length, or as they say. */
#ifndef FORMAT_FIXED_RECORDS_H
#define FORMAT_FIXED_RECORDS_H

#include "format/framer.h"

/* What cutting needs to know of the layout and the encoding. */
struct fixed_records {
    const struct read_options *options;
    const struct code_page *page;
    size_t extent;     /* where the last field ends */
    size_t binary_end; /* where the last packed or binary field ends; or 0 */
};

void fixed_records_init(struct fixed_records *records, const struct read_options *options,
                        const struct code_page *page);

/* A cut_fn. Its context is a struct fixed_records. */
int fixed_records_cut(void *context, const struct cut_request *request, struct cut *cut);

/* EBADMSG if the file's first bytes show that record_length does not describe it. */
int fixed_records_check_start(const struct fixed_records *records, struct framer *framer);

/* Adds `count` records that hold nothing, for skip_lines to pass over. */
void fixed_records_add_blank(const struct fixed_records *records, uint64_t count,
                             struct buffer *out);

/* Whether cut_line would do for them. */
static inline bool fixed_records_are_lines(const struct fixed_records *records)
{
    return !records->options->record_length && !records->options->has_descriptor_words &&
           !records->page->is_ebcdic && !records->binary_end;
}

#endif
