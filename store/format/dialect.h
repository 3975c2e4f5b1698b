/*
 * What the start of a file settles for the rest of it: format, compression, encoding and names.
 * It is stored with the file, so that bytes appended later can be read without the start.
 */
#ifndef FORMAT_DIALECT_H
#define FORMAT_DIALECT_H

#include "base/serial.h"
#include "format/compression.h"
#include "format/options.h"

/* Start one as {0}. */
struct dialect {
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
    bool spare_column; /* the header, or else every row, ends with an unnamed column */
    char delimiter_rest[DELIMITER_SIZE_MAX];
    enum file_format format;
    bool is_archived; /* it describes the data file inside a zip or tar archive */
    bool is_array;    /* the JSON objects are in an array, or span lines */
    char *storage;    /* owns the bytes of the names */
};

void dialect_release(struct dialect *dialect);

/* Whether bytes that are added to such a file can be read without the bytes before them. */
static inline bool dialect_can_continue(const struct dialect *dialect)
{
    return !dialect->is_archived && dialect->format != FORMAT_XLSX;
}

/* Whether such a file is sure to be refused if it has been cut short within a record. */
static inline bool dialect_shows_end(const struct dialect *dialect)
{
    return dialect->compression != COMPRESSION_NONE || dialect->is_archived ||
           dialect->format == FORMAT_XLSX || dialect->format == FORMAT_JSONL;
}

/* Copies names into a dialect that has none yet. */
int dialect_set_names(struct dialect *dialect, const struct slice *texts, size_t count);

extern const struct serial_type dialect_type;

/* Unlike serial_unpack, this gives a dialect that owns its names. */
int dialect_unpack(struct dialect *dialect, enum serial_encoding encoding, struct slice packed);

/* Adds UTF-8 text as the file would hold it: encoded, and compressed. */
int dialect_add_text(const struct dialect *dialect, struct slice text, struct buffer *out);

/* Adds one line end in the file's encoding and compression. */
int dialect_add_line_end(const struct dialect *dialect, struct buffer *out);

#endif
