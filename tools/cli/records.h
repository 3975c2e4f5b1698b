/* Reads the records of a CSV view, from either end. Errors are as in store.h. */
#ifndef TOOLS_CLI_RECORDS_H
#define TOOLS_CLI_RECORDS_H

#include "client.h"

struct records {
    struct client_file file;
    struct buffer header;
    struct slice record; /* the one just read, without its line end; valid until the next read */

    struct buffer window; /* the part of the file that is in memory */
    uint64_t window_start;
    uint64_t front; /* the records that are still unread lie between these two offsets */
    uint64_t back;
    struct buffer value;
};

/* Reads the header, which is empty if the view is. Call records_close even after a failure. */
int records_open(struct records *records, struct client *client, const char *table,
                 const char *view);

/* Returns `code`, or ENOMEM if that is 0 and a value was lost for lack of memory. */
int records_close(struct records *records, int code);

bool records_remain(const struct records *records);
int records_read_first(struct records *records);
int records_read_last(struct records *records);

/* A column of the record just read, or "". Valid until the next call of either. */
const char *records_value(struct records *records, const char *column);
uint64_t records_number(struct records *records, const char *column);

#endif
