/* A file that is being read, and its rows, rejects and counts so far. */
#ifndef LOAD_READ_SCAN_H
#define LOAD_READ_SCAN_H

#include "load/bind/original.h"
#include "load/clean/count.h"
#include "load/clean/totals.h"
#include "load/dedupe/dedupe.h"
#include "load/read/footer.h"

struct scan_request {
    struct kv *kv;
    struct version *version;
    struct byte_input input;
    struct input_range range;
    struct slice path; /* under staging/ */
    /* In an append-only table: the applied records, skipped if the file repeats them. */
    struct read_position seen;
    /* If set, the file is read as it was when first delivered. It must outlive the scan. */
    const struct original *original;
    bool is_append_fragment; /* it was an append, and has been given a header */
    bool finds_all_names;    /* see file_reader_open */
};

struct file_scan {
    struct version *version;
    struct read_position seen;

    struct header_resolver resolver;
    struct reader *reader;
    struct binding binding;
    struct lookups lookups;
    struct cleaner cleaner;
    struct dedupe dedupe;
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

/* Records a reject. Calls must come in the order of the file, and scan_finish_rejects after all. */
int scan_keep_reject(void *context, const struct reject *reject);
int scan_finish_rejects(struct file_scan *scan);

/* Moves the scan's position past a record. Records must come in the order of the file. */
void scan_pass_record(struct file_scan *scan, const struct record *record);

/* Whether the scan can be reused: reading the file for `request` would give the same result. */
bool scan_fits(const struct file_scan *scan, const struct scan_request *request);

#endif
