/*
 * Values that are kept as text, but are not compared as bytes: a time or a pg_lsn in a sequence,
 * and a uuid in a key.
 */
#ifndef VALUE_COLLATION_H
#define VALUE_COLLATION_H

#include "value/value.h"

/* These numbers are stored. */
enum collation {
    COLLATION_BYTES = 0,
    COLLATION_TIME = 1,
    COLLATION_LSN = 2,
    COLLATION_UUID = 3,
};

static inline bool collation_has_order(enum collation collation)
{
    return collation == COLLATION_TIME || collation == COLLATION_LSN;
}

/*
 * The type as which an ordered collation's values are compared. A time becomes a timestamp on a
 * fixed day, so that an offset can take it past midnight, as in PostgreSQL.
 */
struct type collation_type(enum collation collation);

/* Like value_clean, but converts `raw` to the stored spelling of collation_type(collation). */
const char *collation_clean(enum collation collation, struct slice raw,
                            char scratch[static VALUE_MAX], struct slice *clean);

/* Converts a result of collation_clean back to a time or a pg_lsn, for messages. */
void collation_describe(enum collation collation, struct slice clean, struct buffer *out);

/* Whether a value has 32 hexadecimal digits, and nothing else but dashes and braces. */
bool collation_is_uuid(struct slice value);

#endif
