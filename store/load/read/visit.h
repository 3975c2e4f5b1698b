/* Reads a file as a load would, but only to show its records to the caller. */
#ifndef LOAD_READ_VISIT_H
#define LOAD_READ_VISIT_H

#include "load/read/scan.h"

struct scan_visitor {
    /* Each may be NULL. Without `take_rows`, no record is cleaned. */
    int (*take_records)(void *context, const struct file_scan *scan,
                        const struct record_batch *batch);
    int (*take_rows)(void *context, const struct cleaner *cleaner, size_t from, size_t to);
    int (*end_file)(void *context, const struct file_scan *scan); /* or part; it has its summary */
    void *context;
};

/* An archive that turns out to have parts is read again from its start, and `range` then says so.
 */
int scan_visit(struct scan_request *request, const struct scan_visitor *visitor);

#endif
