/*
 * What the start of a file settles for the rest of it: compression, encoding, delimiter, header.
 * It is stored with the file, so that bytes appended later can be read without the start.
 */
#ifndef FORMAT_CSV_DIALECT_H
#define FORMAT_CSV_DIALECT_H

#include "base/serial.h"
#include "format/compression.h"
#include "format/csv/options.h"

/* Start one as {0}. */
struct csv_dialect {
    enum compression compression;
    char encoding[ENCODING_NAME_MAX]; /* with its byte order settled; "" for UTF-8 */
    char delimiter;
    bool spaced; /* a space follows every separator */
    /*
     * The header's names, trimmed, without unnamed columns at its end. Any other unnamed column
     * is called column_N, N counting from 1. With header = false, the names that the caller gave.
     */
    struct slice *names;
    size_t name_count;
    bool spare_column; /* the header ended with one or more unnamed columns */
    char *storage;     /* owns the bytes of the names */
};

void csv_dialect_release(struct csv_dialect *dialect);

/* These two copy names into a dialect that has none yet. */
int csv_names_copy(struct csv_dialect *dialect, const struct slice *names, size_t count);

/* This one spells each name as csv_add_name does. */
int csv_names_from_header(struct csv_dialect *dialect, const struct slice *fields, size_t count);

/* Adds the name of the column at `index`, given its field in the header: trimmed, or column_N. */
void csv_add_name(struct buffer *out, struct slice field, size_t index);

extern const struct serial_type csv_dialect_type;

/* Unlike serial_unpack, this gives a dialect that owns its names. */
int csv_dialect_unpack(struct csv_dialect *dialect, enum serial_encoding encoding,
                       struct slice packed);

/*
 * Adds the raw bytes (encoded, and compressed, as the file is) that must stand before appended
 * records to make them a file of their own: any BOM, lines for skip_lines to skip, the header.
 */
int csv_dialect_add_head(const struct csv_dialect *dialect, const struct csv_options *options,
                         struct buffer *out);

/* Adds one line end in the file's encoding and compression. */
int csv_dialect_add_line_end(const struct csv_dialect *dialect, struct buffer *out);

/*
 * How many of the leading raw bytes are whole records, line end included, given that `raw` starts
 * at a record. A line end inside quotes ends no record. 0 for compressed bytes. `dialect` is NULL
 * when `raw` is the start of a file.
 */
size_t csv_whole_records(const struct csv_dialect *dialect, const struct csv_options *options,
                         struct slice raw);

#endif
