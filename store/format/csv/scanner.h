/*
 * The fast reader. It finds a record's separators 64 bytes at a time, and takes only records that
 * RFC 4180 allows, with no escape but \N. The general reader would read those in the same way.
 */
#ifndef FORMAT_CSV_SCANNER_H
#define FORMAT_CSV_SCANNER_H

#include "base/cpu.h"
#include "format/csv/fields.h"

struct csv_scan {
    size_t size; /* without the line end */
    bool has_escapes;
    uint64_t inner_lines; /* how many line ends it has inside quotes */
    size_t enclosed;      /* how many of its fields are in quotes */
    size_t protected;     /* how many of those a view would also quote */
};

/*
 * Splits the record that `text` starts with, if its line end is in `text` too. The 64 bytes after
 * `text` must be readable. False leaves the record to the general reader.
 */
typedef bool csv_scanner(struct csv_fields *fields, const struct csv_syntax *syntax,
                         struct slice text, struct csv_scan *scan);

csv_scanner *csv_scanner_for(enum cpu_level speed);

#endif
