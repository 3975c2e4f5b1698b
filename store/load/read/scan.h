/*
 * A batch that is being read, and its rows, rejects and counts so far. If it has parts, they are
 * read in turn, and what concerns one file, such as the binding, is that of the latest.
 */
#ifndef LOAD_READ_SCAN_H
#define LOAD_READ_SCAN_H

#include "load/bind/original.h"
#include "load/bind/part_cursor.h"
#include "load/clean/count.h"
#include "load/clean/totals.h"
#include "load/dedupe/dedupe.h"
#include "load/read/footer.h"
#include "load/read/scanned_parts.h"

enum {
    SCAN_WORKERS_MAX = 6 /* more would wait for the one that is cutting a chunk */
};

struct file_scan;

struct scan_request {
    struct kv *kv;
    struct version *version;
    struct byte_input input;
    struct input_range range;
    struct reading reading; /* if it is known, and there is no `original` */
    struct slice path;      /* under staging/ */
    /* In an append-only table: the applied records, skipped if the file repeats them. */
    struct read_position seen;
    /* If set, the file is read as it was when first delivered. It must outlive the scan. */
    const struct original *original;
    bool is_append_fragment; /* it was an append, and has been given a header */
    bool finds_all_names;    /* see file_reader_open */
    bool is_only_start;      /* see struct resolver_request */

    /* For a batch of parts: its whole path, and what to call when each but the last has been read.
     */
    struct slice file;
    int (*leave_part)(void *context, struct file_scan *scan);
    void *context;
};

struct file_scan {
    struct version *version;
    struct read_position seen;

    struct header_resolver resolver;
    struct reader *reader;
    struct binding binding;
    struct lookups lookups;
    struct cleaner cleaner;
    struct scope scope;
    struct dedupe dedupe;
    struct dedupe numbered; /* with $occurrence, where the rows go from `dedupe` */
    struct sort_buffer worker_rows[SCAN_WORKERS_MAX];
    size_t worker_count; /* how many of those are in use */
    bool is_large;
    struct rejects rejects;
    struct column_set *event_columns;

    struct row_count count;
    struct totals totals;
    struct footer_watch footer;
    enum file_format named_format; /* what the path gave */
    bool needs_one_thread;
    uint64_t records_before; /* in the file, before the bytes that are read */
    uint64_t skipped;
    uint64_t grown_line; /* the line that the file's last copy ended partway through, or 0 */
    struct read_position position; /* its dialect is not yet stored as a metadata blob */
    struct buffer first_reject;

    struct reader_summary summary;

    struct input_range range; /* the request's, which may have turned out to have parts */
    struct part_cursor cursor;
    struct scanned_parts parts;
    struct part_readings part_readings;
    struct slice path;        /* of the file in hand, under staging/ */
    struct buffer part_field; /* see batch_add_part_field */
    uint64_t part_lines;      /* in the parts before the one in hand */
    uint64_t part_records;
    struct column_set
        *read_columns; /* that the part in hand leaves, as they were when first read */
    struct column_set *resolved_columns; /* likewise before it; the resolver points into them */
    struct column_set *columns_before;   /* the same as they are now */
    struct buffer was_given;  /* a byte for each column: whether a part before has given it */
    struct buffer part_trips; /* what `leave_part` has found */
    struct buffer part_notes;

    /* The last record, data or footer, if it has no line end and no scan worker read it. */
    struct buffer unended_record;
    struct read_position before_unended;
};

/*
 * Reads the header and binds it. A file that cannot be read gives EBADMSG. Whatever the result,
 * pass `*made` to scan_destroy; it is NULL only if the scan itself could not be allocated.
 */
int scan_open(struct file_scan **made, const struct scan_request *request);
void scan_destroy(struct file_scan *scan);

/* Both come after scan_open, and the second also after each scan_open_next_part. */
int scan_start_lookups(struct file_scan *scan, const struct scan_request *request);
int scan_start_cleaner(struct file_scan *scan, const struct scan_request *request,
                       struct clean_output output);

/* After EBADMSG. An archive is taken to have one data file, until that fails. */
bool scan_has_unexpected_parts(const struct file_scan *scan, const struct scan_request *request);

/* Closes the part in hand, whose cleaner must have been released, and opens the next. */
int scan_open_next_part(struct file_scan *scan, const struct scan_request *request);

/* Adds clauses about the file in hand to a message; for a part, with its name, unless they repeat.
 */
void scan_note_of_part(const struct file_scan *scan, const struct buffer *clauses,
                       struct buffer *message);

/* The rows for the merge, once all have been read. */
static inline struct dedupe *scan_winners(struct file_scan *scan)
{
    return scan->binding.schema->has_occurrence ? &scan->numbered : &scan->dedupe;
}

/* Records a reject. Calls must come in the order of the file, and scan_finish_rejects after all. */
int scan_keep_reject(void *context, const struct reject *reject);
int scan_finish_rejects(struct file_scan *scan);

/* Moves the scan's position past a record. Records must come in the order of the file. */
void scan_pass_record(struct file_scan *scan, const struct record *record);

/* In an append-only table, the first key after those of the lines that have been read. */
static inline uint64_t scan_next_ordinal(const struct file_scan *scan)
{
    return scan->cleaner.file.ordinal_base + scan->position.lines + 1;
}

/* Whether the scan can be reused: reading the file for `request` would give the same result. */
bool scan_fits(const struct file_scan *scan, const struct scan_request *request);

#endif
