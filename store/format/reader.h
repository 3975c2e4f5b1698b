/*
 * What a load needs of any file format: the file's data records, a batch at a time, in UTF-8.
 * Each format opens its own reader, having settled the names and the number of the fields.
 *
 * A fault that spoils the whole file gives EBADMSG. ERESTART means that a record has a name which
 * the reader had not seen when it was opened: see file_reader.h. One thread at a time may use a
 * reader.
 */
#ifndef FORMAT_READER_H
#define FORMAT_READER_H

#include "base/hash.h"
#include "base/thresholds.h"
#include "format/code_page.h"
#include "format/dialect.h"
#include "format/trailer.h"

/* These limits keep a batch in the processor's cache. */
enum {
    RECORD_BATCH_ROWS = 64,
    RECORD_BATCH_FIELDS = 3072,
};

/* How many records of `width` fields a batch can hold. */
static inline size_t record_batch_capacity(size_t width)
{
    return min(max(RECORD_BATCH_FIELDS / width, 1), min(RECORD_BATCH_ROWS, thresholds.sample));
}

/* Why one record cannot be split into the file's fields, as rejects.csv is to show it. */
struct record_fault {
    const char *error;
    struct slice column; /* may be empty */
    char message[240];
};

struct record {
    struct slice raw;                 /* as it stood in the file, without its line end */
    uint64_t line;                    /* that it starts on, from 1; no two have the same */
    const struct record_fault *fault; /* or NULL. Its fields are then a best guess. */
    const char *rendered;             /* its fields as a view's line, if that is at hand; or NULL */
    uint32_t rendered_size;           /* of that line in any case, without its line end */
    bool needs_no_quotes;             /* none of its fields does in a view; false if not known */
    bool ended;                       /* a line end follows it */
    bool hides_rows;                  /* it may really be several rows between two stray quotes */
};

/* The fields are stored by column. One that a record lacks is {NULL, 0}. */
struct record_batch {
    size_t rows;
    size_t width;
    size_t capacity;
    bool has_faults;
    bool
        is_erased; /* its records only count, and have nothing but their lines: see edited_file.h */
    struct slice *fields;

    /*
     * For each field, a bit for each row: the file itself says that the value is a number or a
     * date, so it has a decimal point or is in ISO form, whatever the options are. May be NULL.
     */
    uint64_t *typed;
    bool has_doubles; /* those numbers were floating point, so a long one has lost digits */

    const struct code_page *code_page; /* if set, each `raw` is bytes in it, and not text */
    struct record records[RECORD_BATCH_ROWS];
};

static inline struct slice *record_batch_column(const struct record_batch *batch, size_t field)
{
    return batch->fields + field * batch->capacity;
}

/* Allocates the fields of a batch that is all zeros. Release it after a failure too. */
int record_batch_init(struct record_batch *batch, size_t width);
void record_batch_release(struct record_batch *batch);

/* Adds a record's `raw` as text, with \xNN for each byte that is not. */
void record_batch_add_raw(const struct record_batch *batch, struct slice raw, struct buffer *out);

/* Where a file's data records are. With its dialect, it is enough to read just those again. */
struct data_layout {
    uint64_t header_line;   /* 0 if the bytes have no header */
    uint64_t lines_skipped; /* above the header, beyond those of skip_lines */
    uint64_t offset;        /* of the text after the header, in UTF-8 */
    uint64_t lines;         /* in the file before that text */
    uint64_t records;
    uint64_t digest; /* the sum of the records' hashes, so threads can take them in any order */
};

/* The hash covers a record's text and its line, and the number and total size of its fields. */
static inline void data_layout_count(struct data_layout *data, struct slice raw, uint64_t line,
                                     size_t field_count, size_t fields_size)
{
    data->records++;
    data->digest +=
        hash_slice(raw, line + ((uint64_t)fields_size << 26) + ((uint64_t)field_count << 51));
}

/* EBADMSG unless a file that has been read again gave the records that it gave at first. */
int data_layout_verify(const struct data_layout *again, const struct data_layout *first);

/* What is known once the last record has been read. The texts belong to the reader. */
struct reader_summary {
    uint64_t lines; /* in the file so far, with an unended last one */
    bool ended;     /* the input is empty or ends with a line end */

    struct data_layout data;
    /* A bit for each line of the input, lowest first: set if a record there is not data. */
    struct slice other_lines;

    uint64_t footer_size;      /* how many records skip_footer left out */
    uint64_t footer_rows;      /* how many of those have the header's number of fields */
    struct slice footer;       /* the first few, quoted for a message */
    struct slice unended_line; /* the footer's last record, if no line end follows it */

    struct trailer_line trailer; /* if the file has one, and it has been checked */
    bool ends_in_short_record;   /* its last lacks a line end, and is shorter than its first */
};

/* Adds the record at `index` to the text of a footer of `count` records. */
void reader_quote_footer(struct buffer *footer, struct slice text, uint64_t index, uint64_t count);

/* A format's own struct starts with this. */
struct reader {
    const struct reader_methods *methods;
    struct dialect *dialect; /* it has no names if the file has nothing in it */
    bool is_headless;        /* the format has headers, but these bytes have none */
};

struct reader_methods {
    /* The batch has no rows at the end. It is valid until the next call on the reader. */
    int (*next_batch)(struct reader *reader, const struct record_batch **batch);
    int (*finish)(struct reader *reader, struct reader_summary *summary);
    void (*destroy)(struct reader *reader);

    /*
     * Says where the batches so far end, with their records and digest, so that a later reader can
     * start there. False, wherever it is, if the bytes cannot be read from the middle.
     */
    bool (*tell)(const struct reader *reader, struct data_layout *place);

    /*
     * For reading on several threads. A fork reads the chunks of the file that its parent hands
     * out, and can rewind to the start of the current one, whose records' `raw` stays valid.
     * `*found` is cleared when there is no more to hand out. Once every fork has been joined, the
     * parent reads what is left. Together they give the same records, and the same first error, as
     * the parent alone would have.
     */
    int (*fork)(const struct reader *parent, struct reader **fork);
    int (*hand_out)(struct reader *parent, struct reader *fork, bool *found);
    void (*rewind)(struct reader *fork);
    void (*join)(struct reader *parent, const struct reader *fork);
};

static inline int reader_next_batch(struct reader *reader, const struct record_batch **batch)
{
    return reader->methods->next_batch(reader, batch);
}

/* Reads to the end. With a known reading, that verifies it. */
int reader_skip_all(struct reader *reader);

static inline void reader_destroy(struct reader *reader)
{
    if (reader)
        reader->methods->destroy(reader);
}

#endif
