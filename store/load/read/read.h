/* The first stages of a delivery: read, clean and sort. Nothing in the store changes. */
#ifndef LOAD_READ_READ_H
#define LOAD_READ_READ_H

#include "load/read/scan.h"

/* EBADMSG if an erasure has taken from a snapshot the only mention of one of its regions. */
int scan_check_regions(const struct file_scan *scan);

/* Like scan_open, and then reads every record. The input may be read more than once. */
int scan_read(struct file_scan **made, const struct scan_request *request);

#endif
