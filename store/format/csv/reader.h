/*
 * Turns a file's raw bytes into its data records, in UTF-8, as a stream and in bounded memory.
 * Titles, headers, blank lines, footers and trailers never come out as records.
 *
 * A fault that spoils the file gives EBADMSG with a message that starts "line N: " where a line is
 * known, and names the remedy. An error from the input comes back as it is. One thread at a time.
 */
#ifndef FORMAT_CSV_READER_H
#define FORMAT_CSV_READER_H

#include "format/csv/dialect.h"
#include "format/csv/record_batch.h"
#include "format/input.h"

/* How much a line looks like the table's header. */
struct csv_header_score {
    size_t known;   /* how many of its fields name a column that the table knows */
    bool every_key; /* the table has a key, and the line names all of its columns */
};

/* Everything that it points to must outlive the reader. */
struct csv_request {
    struct byte_input input;
    const struct csv_options *options;

    bool has_key;
    struct csv_header_score (*score_line)(void *context, const struct slice *fields, size_t count);
    void *score_context;

    /* With header = false: the names of the fields, in order. */
    const struct slice *names;
    size_t name_count;

    /* Set when the input continues a file at the start of a record: that file's dialect. */
    const struct csv_dialect *continues;
    /* The physical lines that come before the input. */
    uint64_t lines_before;
    /* If set, a file whose first line names no known column is all data, under this header. */
    const struct csv_dialect *fallback;
};

/* Valid until the next call on the reader. */
struct csv_record {
    /* Unquoted and unescaped. The count is not checked against the header's. */
    const struct slice *fields;
    size_t field_count;
    struct slice raw;     /* as it stood in the file, in UTF-8, without its line end */
    uint64_t line;        /* the physical line that it starts on, from 1 */
    uint64_t inner_lines; /* how many line ends it has within its fields */
    /* These two save work where they are known. */
    bool needs_no_quotes;   /* no field needs quotes in a view */
    size_t rendered_size;   /* of its fields as a view's line; or 0. If that is its size, `raw` is
                            that   line */
    bool ended;             /* a line end follows it */
    size_t bad_quote_field; /* the first field, from 1, with text after its closing quote; or 0 */
};

/* How many fields it has without the empty ones at its end, but for its first `least`. */
static inline size_t csv_record_width(const struct csv_record *record, size_t least)
{
    size_t width = record->field_count;

    while (width > least && slice_trim(record->fields[width - 1]).size == 0)
        width--;
    return width;
}

/* Whether it has a field for each of the header's names, and no value beyond them. */
static inline bool csv_record_fits(const struct csv_record *record,
                                   const struct csv_dialect *header)
{
    size_t wanted = header->name_count;

    return (header->spare_column ? csv_record_width(record, wanted) : record->field_count) ==
           wanted;
}

/*
 * Whether it may be several rows between two stray quotes: it has three or more lines that are not
 * empty, and with its quotes taken as text each has the header's number of fields, which is three
 * or more.
 */
bool csv_record_hides_rows(const struct csv_record *record, const struct csv_dialect *header);

/* What is known once the last record has been read. */
struct csv_summary {
    uint64_t lines;         /* physical lines so far, with lines_before and an unended last one */
    uint64_t lines_skipped; /* above the header, beyond those of skip_lines */
    uint64_t footer_size;   /* how many records skip_footer left out */
    bool ended;             /* the input is empty or ends with a line end */
};

struct csv_reader;

/*
 * Reads up to the first record. When the table has a key and no line names all of it, the likeliest
 * line is taken as the header, so that the caller can say which columns it has and lacks. A file
 * with nothing in it but BOMs and blank lines has no records, and no names but the request's.
 */
int csv_reader_new(struct csv_reader **reader, const struct csv_request *request);
void csv_reader_destroy(struct csv_reader *reader);

const struct csv_dialect *csv_reader_dialect(const struct csv_reader *reader);

/* The line that the header is on, or 0 if it came from the request. */
uint64_t csv_reader_header_line(const struct csv_reader *reader);

/* Sets `*record` to NULL after the last one, by when any trailer has been checked. */
int csv_reader_next(struct csv_reader *reader, const struct csv_record **record);

/*
 * For reading on several threads. A fork is a reader with no input, which gives the records that it
 * is handed. Destroy it before its parent.
 */
int csv_reader_fork(struct csv_reader **fork, const struct csv_reader *parent);

/*
 * Hands a fork the next stretch of the file, in place of any that it had; or clears `*found`, at
 * the end or near a footer. Once every fork has been joined, the parent reads what is left.
 * Together they give the records, and the first fault, that the parent alone would have.
 */
int csv_reader_hand_out(struct csv_reader *parent, struct csv_reader *fork, bool *found);
void csv_reader_join(struct csv_reader *parent, const struct csv_reader *fork);

/*
 * A look at the records that come next, where there is no footer or trailer: as many as make a
 * record batch, which may be none. It lasts until csv_reader_next. Passing it moves past the rows
 * it has left.
 */
void csv_reader_peek_record_batch(struct csv_reader *reader, struct record_batch *records);
void csv_reader_pass_record_batch(struct csv_reader *reader, const struct record_batch *records);

struct csv_summary csv_reader_summary(const struct csv_reader *reader);

/* After the last record: gives the next of the summary's `footer_size` records that were left out.
 */
int csv_reader_next_footer(struct csv_reader *reader, const struct csv_record **record);

/*
 * Where a later reader could take over from this one, with `continues` and no footer or trailer:
 * the input's bytes up to the end of the last record returned, and the lines among and before
 * them. False if the input is compressed or not UTF-8.
 */
bool csv_reader_place(const struct csv_reader *reader, uint64_t *offset, uint64_t *lines);

/* The first record of some bytes, be it data or not. All zeros if it cannot be read. */
struct csv_first_record {
    size_t field_count;
    size_t size; /* in UTF-8, without its line end */
    bool fits;   /* as csv_record_fits says */
};

/* `input` continues a file that has this dialect. */
int csv_measure_first_record(const struct csv_dialect *dialect, const struct csv_options *options,
                             struct byte_input input, struct csv_first_record *first);

#endif
