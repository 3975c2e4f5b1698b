/* The first stages of a delivery: read, clean and sort. Nothing in the store changes. */
#ifndef LOAD_INTAKE_H
#define LOAD_INTAKE_H

#include "load/clean.h"

struct intake_request {
    struct version *version;
    struct csv_input input;
    struct cargo cargo;
    struct text path;     /* under staging/ */
    struct progress seen; /* in an append-only table, records not to add again if it begins so */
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

    uint64_t rows;
    uint64_t skipped;
    struct tally events;      /* without each line's `batch,file,` */
    struct progress progress; /* but for its dialect, which is not a document yet */
    uint64_t lines_skipped;
    uint64_t footer_size;
    bool ends_in_cut_row; /* the last line has no line end, and was rejected */
    struct buffer first_reject;
};

/*
 * A file that cannot be read gives EBADMSG. Unless memory ran out at once there is an intake to
 * destroy, whatever the result.
 */
int intake_read(struct intake **made, const struct intake_request *request);
void intake_destroy(struct intake *intake);

/* Whether reading again, for this request, would come to the same. */
bool intake_fits(const struct intake *intake, const struct intake_request *request);

#endif
