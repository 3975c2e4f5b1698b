/* A file that is being read, and its rows, rejects and counts so far. */
#ifndef LOAD_READ_SCAN_H
#define LOAD_READ_SCAN_H

#include "load/bind/original.h"
#include "load/clean/count.h"
#include "load/dedupe/dedupe.h"

struct scan_request {
    struct version *version;
    struct byte_input input;
    struct input_range range;
    struct slice path; /* under staging/ */
    struct read_position
        seen; /* in an append-only table, records not to add again if it begins so */
    /* If set, the file is read as it was then. It must outlive the scan. */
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
    uint64_t grown_line; /* that the last copy of the file ended in, and this one continues; or 0 */
    struct read_position position; /* but for its dialect, which is not a metadata blob yet */
    uint64_t lines_skipped;
    struct buffer first_reject;

    /* What skip_footer left out. */
    uint64_t footer_size;
    uint64_t footer_rows; /* how many of those records have the header's number of fields */
    struct buffer footer; /* the first few, quoted for a message */

    /* If one thread read the last record, be it data or footer, and no line end follows it. */
    struct buffer unended_record;
    struct read_position before_unended;
};

/*
 * Reads the header and binds it. A file that cannot be read gives EBADMSG. Unless memory ran out at
 * once there is a scan to destroy, whatever the result.
 */
int scan_open(struct file_scan **made, const struct scan_request *request);
void scan_destroy(struct file_scan *scan);

/* For its workers: adds the reject that comes next in the file. */
int scan_keep_reject(struct file_scan *scan, const struct reject *reject);

/* Whether reading again, for this request, would come to the same. */
bool scan_fits(const struct file_scan *scan, const struct scan_request *request);

#endif
