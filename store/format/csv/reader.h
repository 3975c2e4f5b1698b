/*
 * Turns a file's raw bytes into its data records, in UTF-8, as a stream and in bounded memory.
 * Titles, headers, blank lines, footers and trailers never come out as records.
 *
 * A fault that spoils the file gives EBADMSG with the line where one is known, and a message
 * that names the remedy. An error from the input comes back as it is. One thread at a time.
 */
#ifndef FORMAT_CSV_READER_H
#define FORMAT_CSV_READER_H

#include "format/csv/plain_run.h"
#include "format/csv/record.h"

struct csv_reader;

/*
 * Reads up to the first record. When the table has a key and no line names all of it, the likeliest
 * line is taken as the header, so that the caller can say which columns it has and lacks. A file
 * with nothing in it but BOMs and blank lines has no records, and no names but the request's.
 */
int csv_reader_new(struct csv_reader **reader, const struct read_request *request);
void csv_reader_destroy(struct csv_reader *reader);

struct dialect *csv_reader_dialect(struct csv_reader *reader);

/* Like text_has_nul for some of its text, but at no cost for a file that has none. */
bool csv_reader_has_nul(const struct csv_reader *reader, struct slice text);

/* Sets `*record` to NULL after the last one, by when any trailer or known digest has been checked.
 */
int csv_reader_next(struct csv_reader *reader, const struct csv_record **record);

/*
 * For reading on several threads. A fork is a reader with no input, which gives the records that it
 * is handed. Destroy it before its parent.
 */
int csv_reader_fork(struct csv_reader **fork, const struct csv_reader *parent);

/*
 * Gives a fork the next chunk of the file, replacing its previous one. Clears `*found` instead at
 * the end or near a footer. Once every fork has been joined, the parent reads what is left.
 * Together they give the same records, and the same first error, as the parent alone would have.
 */
int csv_reader_hand_out(struct csv_reader *parent, struct csv_reader *fork, bool *found);
void csv_reader_rewind(struct csv_reader *fork); /* to the start of its chunk */
void csv_reader_join(struct csv_reader *parent, const struct csv_reader *fork);

/*
 * Peeking fills `run` with up to `most` of the next records, without consuming them. It finds none
 * while a footer or trailer may be near. They are valid until csv_reader_next. Passing consumes
 * them.
 */
void csv_reader_peek_run(struct csv_reader *reader, size_t most, struct plain_run *run);
void csv_reader_pass_run(struct csv_reader *reader, const struct plain_run *run);

/* Reads to the end. With a known reading, that verifies it. */
int csv_reader_skip_all(struct csv_reader *reader);

/* Fills in all but the footer's rows and text. Before the end, `data` is of the records so far. */
struct reader_summary csv_reader_summary(const struct csv_reader *reader);

/* After the last record, returns each of the `footer_size` records that were left out, in turn. */
int csv_reader_next_footer(struct csv_reader *reader, const struct csv_record **record);

/*
 * Reports where a later reader could resume, using `continues` and no footer or trailer: the offset
 * just past the last record returned, and the number of lines up to there. Returns false if the
 * input is compressed or not UTF-8.
 */
bool csv_reader_resume_point(const struct csv_reader *reader, uint64_t *offset, uint64_t *lines);

#endif
