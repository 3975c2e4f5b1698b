/* Says what bytes that are not text seem to be, and which option would read them. */
#ifndef FORMAT_ADVICE_H
#define FORMAT_ADVICE_H

#include "base/slice.h"

/* EBADMSG if a file's first bytes show a format that needs an option, such as a zip archive. */
int advice_check_start(struct slice start);

/* "UTF-16" or "UTF-32" if the first bytes are ASCII characters in that, with no BOM; else NULL. */
const char *advice_wide_encoding(struct slice start);

bool advice_seems_ebcdic(struct slice sample);

/* The remedy for a file with these bytes, which are not all UTF-8. */
const char *advice_for_bytes(struct slice sample);

#define ADVICE_FOR_SHORT_ROW "short_rows = 'pad' accepts short rows"
#define ADVICE_FOR_BINARY "for packed or binary fields, set format = 'fixed' and add a COPYBOOK"

#endif
