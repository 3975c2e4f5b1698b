/*
 * The reader interface on top of a framer. A format's own struct starts with a framed_reader, and
 * the format adds only how one record becomes fields.
 */
#ifndef FORMAT_FRAMED_READER_H
#define FORMAT_FRAMED_READER_H

#include "format/framer.h"

struct framed_reader;

struct framed_format {
    size_t size; /* of the format's struct */

    /*
     * Sets every field of the batch's row `batch.rows`, and may set its record's `rendered`. It can
     * write as much text from `text_end` on as `text_bound` says, and moves that past the text.
     */
    int (*decode)(struct framed_reader *reader, struct record *record);
    size_t (*text_bound)(const struct framed_reader *reader, struct slice raw);

    /* These see to the format's own members, which are all zeros at first. */
    int (*fork)(struct framed_reader *fork, const struct framed_reader *parent);
    void (*release)(struct framed_reader *reader);
};

struct framed_reader {
    struct reader reader;
    const struct framed_format *format;
    struct dialect dialect; /* a fork has its parent's instead */
    struct framer framer;
    size_t taken; /* of the chunk's records */
    bool is_fork;
    size_t whole_size; /* a shorter record was padded; 0 if the format does not pad */
    size_t first_size; /* of the first record */
    bool ends_in_short_record;

    struct data_layout data; /* its records and digest are of those that have been taken */
    struct data_layout before_chunk;

    struct record_batch batch;
    struct record_fault faults[RECORD_BATCH_ROWS];
    struct buffer text;
    char *text_end;
    struct buffer footer;
    struct buffer trailer;
};

/* Allocates the format's struct. After a failure too, pass `*made` to reader_destroy. */
int framed_reader_new(struct framed_reader **made, const struct framed_format *format,
                      const struct read_request *request, const char *encoding);

/* The last step of opening it, once its dialect has names. */
int framed_reader_start(struct framed_reader *reader);

static inline struct slice *framed_reader_field(const struct framed_reader *reader, size_t field)
{
    return record_batch_column(&reader->batch, field) + reader->batch.rows;
}

/* Rejects the record that is being decoded, unless it already has a fault. */
void framed_reader_reject(struct framed_reader *reader, const char *error, struct slice column,
                          const char *format, ...) __attribute__((cold, format(printf, 4, 5)));

#endif
