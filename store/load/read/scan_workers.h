/*
 * Reads and cleans the rest of a large file on several threads. Each thread, a worker, takes the
 * next chunk of records in its turn. The rows, rejects and first fault are those of one thread.
 */
#ifndef LOAD_READ_SCAN_WORKERS_H
#define LOAD_READ_SCAN_WORKERS_H

#include "load/read/scan.h"

/* The scan's cleaner must be able to fork. The end of a file with a footer is left unread. */
int scan_workers_run(struct file_scan *scan);

#endif
