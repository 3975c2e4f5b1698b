/* The first stages of a delivery: read, clean and sort. Nothing in the store changes. */
#ifndef LOAD_READ_SCAN_H
#define LOAD_READ_SCAN_H

#include "load/bind/original.h"
#include "load/clean/count.h"
#include "load/dedupe/dedupe.h"

struct intake_request {
    struct version *version;
    struct csv_input input;
    struct cargo cargo;
    struct text path;     /* under staging/ */
    struct progress seen; /* in an append-only table, records not to add again if it begins so */
    /* If set, the file is read as it was then. It must outlive the intake. */
    const struct original *original;
};

struct intake {
    struct version *version;
    struct progress seen;

    struct reading reading;
    struct binding binding;
    struct cleaner cleaner;
    struct dedupe dedupe;
    struct rejects rejects;
    struct layout *event_layout;

    struct row_count count;
    uint64_t skipped;
    uint64_t grown_line; /* that the last copy of the file ended in, and this one continues; or 0 */
    struct progress progress; /* but for its dialect, which is not a document yet */
    uint64_t lines_skipped;
    struct buffer first_reject;

    /* What skip_footer left out. */
    uint64_t footer_size;
    uint64_t footer_rows; /* how many of those records have the header's number of fields */
    struct buffer footer; /* the first few, quoted for a message */

    /* If one thread read the last record, be it data or footer, and no line end follows it. */
    struct buffer unended_record;
    struct progress before_unended;
};

/*
 * A file that cannot be read gives EBADMSG. Unless memory ran out at once there is an intake to
 * destroy, whatever the result.
 */
int intake_read(struct intake **made, const struct intake_request *request);
/* The same, but only as far as the header and its binding. */
int intake_open(struct intake **made, const struct intake_request *request);
void intake_destroy(struct intake *intake);

/* For its lanes: adds the reject that comes next in the file. */
int intake_keep_reject(struct intake *intake, const struct reject *reject);

/* Whether reading again, for this request, would come to the same. */
bool intake_fits(const struct intake *intake, const struct intake_request *request);

#endif
