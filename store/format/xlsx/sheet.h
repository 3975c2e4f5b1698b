/*
 * One sheet of a workbook as CSV text, so that its header and footer are found as in any CSV file.
 *
 * Each row is one line: in a cell, a line end is \n or \r, and a backslash is doubled. Text is
 * always in quotes, and numbers and dates never are. A row stops at its last cell that has a value.
 */
#ifndef FORMAT_XLSX_SHEET_H
#define FORMAT_XLSX_SHEET_H

#include "format/xlsx/part.h"

/* Stands, without quotes, for a formula that has no stored result. */
#define SHEET_NO_RESULT "="

struct sheet;

/* The package's input must outlive it. After a failure too, pass `*made` to sheet_destroy. */
int sheet_open(struct sheet **made, const struct package *package, const char *name,
               int scratch_directory);
void sheet_destroy(struct sheet *sheet);

struct byte_input sheet_text(struct sheet *sheet);

#endif
