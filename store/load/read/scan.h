/* A file that is being read, and its rows, rejects and counts so far. */
#ifndef LOAD_READ_SCAN_H
#define LOAD_READ_SCAN_H

#include "load/bind/original.h"
#include "load/clean/count.h"
#include "load/dedupe/dedupe.h"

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
};

struct file_scan {
    struct version *version;
    struct read_position seen;

    struct header_resolver resolver;
    struct binding binding;
    struct cleaner cleaner;
    struct dedupe dedupe;
    struct rejects rejects;
    struct column_set *event_columns;

    struct row_count count;
    uint64_t skipped;
    uint64_t grown_line; /* the line that the file's last copy ended partway through, or 0 */
    struct read_position position; /* its dialect is not yet stored as a metadata blob */
    uint64_t lines_skipped;
    struct buffer first_reject;

    /* What skip_footer left out. */
    uint64_t footer_size;
    uint64_t footer_rows; /* how many of those records have the header's number of fields */
    struct buffer footer; /* the first few, quoted for a message */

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

/* Records a reject. Calls must come in the order of the file. */
int scan_keep_reject(struct file_scan *scan, const struct reject *reject);

/* Whether the scan can be reused: reading the file for `request` would give the same result. */
bool scan_fits(const struct file_scan *scan, const struct scan_request *request);

#endif
