/* The general reader: libcsv turns one whole record, however odd, into its fields. */
#ifndef FORMAT_CSV_FIELDS_H
#define FORMAT_CSV_FIELDS_H

#include <csv.h>

#include "base/buffer.h"
#include "format/csv/syntax.h"

enum {
    CSV_FIELDS_MAX = COLUMNS_MAX + 1, /* the last may be empty and unnamed */
    CSV_FIELDS_SPARE = 65,            /* the most that one scanner block can add */
};

/* The fields of one record. Even an empty one points at a byte that can be read. */
struct csv_fields {
    struct slice *items;
    size_t count;
    size_t capacity;
    struct buffer values; /* holds the values that cannot point into the record */
    struct csv_parser parser;
};

void csv_fields_init(struct csv_fields *fields);
void csv_fields_release(struct csv_fields *fields);

/*
 * Splits the record that `frame` describes, in which no quote is left open. Fields past
 * CSV_FIELDS_MAX are left out, and so is text after a closing quote.
 */
int csv_fields_split(struct csv_fields *fields, const struct csv_syntax *syntax,
                     const struct csv_frame *frame, struct slice raw);

#endif
