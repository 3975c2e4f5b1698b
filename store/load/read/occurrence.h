/*
 * $occurrence. A row is cleaned with its line as that value, so sorting brings the rows that agree
 * in the rest of the key together, in the order of the file. They are then numbered, and sorted
 * again. A rejected row takes a number too, so that mending it does not renumber the others.
 */
#ifndef LOAD_READ_OCCURRENCE_H
#define LOAD_READ_OCCURRENCE_H

#include "load/read/scan.h"

/* For an append: gives the scan the keys of the rows that its file had before. */
int occurrence_count_earlier(struct file_scan *scan, const struct scan_request *request);

/* Moves the rows from the scan's finished `dedupe` to its `numbered`. */
int occurrence_number(struct file_scan *scan);

#endif
