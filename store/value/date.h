/* Dates and timestamps as spreadsheets and databases write them. */
#ifndef VALUE_DATE_H
#define VALUE_DATE_H

#include "value/datetime.h"
#include "value/type.h"

/* value_clean for TYPE_DATE and TYPE_TIMESTAMP, in any of their spellings. */
const char *date_clean(enum type_kind kind, const struct value_options *options, struct slice raw,
                       char scratch[static VALUE_MAX], struct slice *clean);

/* Sets `*year` from its last two digits. Returns NULL, or why it cannot, as value_clean does. */
const char *date_widen_year(const struct value_options *options, unsigned *year);

/* The end of date_clean, for a time that is in UTC. */
const char *date_spell_as(enum type_kind kind, const struct datetime *datetime,
                          char scratch[static VALUE_MAX], struct slice *clean);

#endif
