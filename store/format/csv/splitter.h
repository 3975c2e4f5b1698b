/*
 * Cuts a window's text into lines and records, giving each record to the scanner if it will take it
 * and to the general reader if not. It knows nothing of headers or footers.
 *
 * Reading moves a cursor. Any number of cursors may be at or after the window's `keep`, which is
 * how callers look ahead and go back. What is read is valid until the next call on the splitter.
 */
#ifndef FORMAT_CSV_SPLITTER_H
#define FORMAT_CSV_SPLITTER_H

#include "format/csv/record.h"
#include "format/csv/scanner.h"
#include "format/window.h"

struct csv_splitter {
    struct text_window window;
    struct csv_syntax syntax; /* set by the caller */
    csv_scanner *scanner;
    struct csv_fields fields;
    struct csv_record record;
    bool unended; /* a final line with no line end has been taken */
};

/* Release it after a failure too. */
int csv_splitter_init(struct csv_splitter *splitter, struct byte_input input,
                      enum compression_set compressions, const char *encoding);
void csv_splitter_release(struct csv_splitter *splitter);

/* Skips most of a run of empty lines, faster than reading them one by one. */
void csv_splitter_skip_empty_lines(const struct csv_splitter *splitter, struct csv_cursor *cursor);

/* Skips whole records if it can, but leaves at least one complete record in the window. */
void csv_splitter_skip_chunk(const struct csv_splitter *splitter, struct csv_cursor *cursor);

/* Takes a physical line, whatever its quotes. At the end of the text, `line->data` is NULL. */
int csv_splitter_line(struct csv_splitter *splitter, struct csv_cursor *cursor, struct slice *line);

/*
 * Takes a record, or gives NULL at the end of the text. Empty lines come as records, though many in
 * a row may come as one.
 */
int csv_splitter_next(struct csv_splitter *splitter, struct csv_cursor *cursor,
                      const struct csv_record **record);

/*
 * A trial parse. It gives NULL, with no error, if the record is longer than `limit` or ends inside
 * quotes. With a spaced syntax it also gives NULL unless a space follows every separator.
 */
int csv_splitter_try(struct csv_splitter *splitter, struct csv_cursor *cursor, size_t limit,
                     const struct csv_record **record);

/* EBADMSG, saying that a line has too many columns. */
int csv_refuse_columns(uint64_t line);

#endif
