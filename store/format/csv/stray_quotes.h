/* Tells whether a stray quote has made one record of several rows. */
#ifndef FORMAT_CSV_STRAY_QUOTES_H
#define FORMAT_CSV_STRAY_QUOTES_H

#include "format/csv/record.h"
#include "format/csv/syntax.h"

/*
 * A quote that was never closed runs on to the next field that opens with one, and seems to close
 * there, with text after it. Rejecting that as one row would lose all the rows in between.
 */
int csv_check_swallowed_rows(const struct csv_record *record, const struct dialect *header,
                             const struct csv_syntax *syntax);

/*
 * Whether a record may really be several rows between two stray quotes. That is so if the header
 * has three or more fields, and the record has three or more non-empty lines that each have the
 * header's number of fields when quotes are taken as text.
 */
bool csv_record_hides_rows(const struct csv_record *record, const struct dialect *header,
                           const struct csv_syntax *syntax);

#endif
