/*
 * Reads and cleans the rest of a large file on several threads, which take chunks of records in
 * turn. The rows, the rejects and the first error are the same as if one thread had read it all.
 */
#ifndef LOAD_READ_SCAN_WORKERS_H
#define LOAD_READ_SCAN_WORKERS_H

#include "load/read/scan.h"

/*
 * scan_read calls this once it has read a sample, any part of a log that was applied before, and
 * enough for cleaner_can_fork. If the file has a footer, its end is left for the caller to read.
 */
int scan_workers_run(struct file_scan *scan);

/* Gives the workers' rows to the scan's dedupe. Call it after the last part. */
int scan_workers_finish(struct file_scan *scan);

#endif
