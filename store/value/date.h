/* Dates and timestamps as spreadsheets and databases write them. */
#ifndef VALUE_DATE_H
#define VALUE_DATE_H

#include "value/type.h"

/* value_clean for TYPE_DATE and TYPE_TIMESTAMP, in any of their spellings. */
const char *date_clean(enum type_kind kind, enum date_order order, struct slice raw,
                       char scratch[static VALUE_MAX], struct slice *clean);

#endif
