/* A workbook stores a date as a number. Only the cell's style says that it is one. */
#ifndef FORMAT_XLSX_STYLES_H
#define FORMAT_XLSX_STYLES_H

#include "format/xlsx/part.h"

enum cell_style {
    STYLE_NUMBER,
    STYLE_DATE,
    STYLE_TIME,
    STYLE_TIMESTAMP, /* the two above, as bits */
    STYLE_DURATION,
};

/* Adds a byte to `styles` for each of the part's cell styles: an enum cell_style. */
int styles_read(struct buffer *styles, const struct package *package, const char *name);

/* Adds the text of a number cell. False if `stored` is not a number. */
bool styles_add_cell(struct buffer *out, struct slice stored, enum cell_style style,
                     bool counts_from_1904);

#endif
