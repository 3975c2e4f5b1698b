/* Finds the parts of a workbook that reading one of its sheets needs. */
#ifndef FORMAT_XLSX_WORKBOOK_H
#define FORMAT_XLSX_WORKBOOK_H

#include "format/xlsx/part.h"

enum {
    PART_NAME_SIZE = 512
};

/* A part that the workbook lacks has the name "". */
struct workbook {
    char sheet[PART_NAME_SIZE];
    char strings[PART_NAME_SIZE];
    char styles[PART_NAME_SIZE];
    bool counts_from_1904;
};

/* With a NULL `sheet`, it takes the first worksheet that is visible. */
int workbook_read(struct workbook *workbook, const struct package *package, const char *sheet);

#endif
