/* The first stages of a delivery: read, clean and sort. Nothing in the store changes. */
#ifndef LOAD_READ_READ_H
#define LOAD_READ_READ_H

#include "load/read/scan.h"

/* Like scan_open, and then reads every record. The input may be read more than once. */
int scan_read(struct file_scan **made, const struct scan_request *request);

#endif
