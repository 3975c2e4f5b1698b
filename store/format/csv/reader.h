/*
 * Turns a file's raw bytes into its data records, in UTF-8, as a stream and in bounded memory.
 * Titles, headers, blank lines, footers and trailers never come out as records.
 *
 * A fault that spoils the file gives EBADMSG with a message that starts "line N: " where a line is
 * known, and names the remedy. An error from the input comes back as it is. One thread at a time.
 */
#ifndef FORMAT_CSV_READER_H
#define FORMAT_CSV_READER_H

#include "format/csv/record.h"
#include "format/csv/record_batch.h"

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
