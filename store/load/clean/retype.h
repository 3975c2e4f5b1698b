/* Gives a stored value the spelling of another type, when its column's type has changed. */
#ifndef LOAD_CLEAN_RETYPE_H
#define LOAD_CLEAN_RETYPE_H

#include "schema/schema.h"
#include "storage/table/column_set.h"

struct retype {
    struct type from;
    const struct column *to;
    const struct schema *schema;
    const struct declared_column *declared; /* or NULL */
};

/* `to` is a column of a table that `schema` defines. Both must outlive the result. */
struct retype retype_of(struct type from, const struct column *to, const struct schema *schema);

/* Like value_clean, for any value. Text is read as a file's would be, by the table's options. */
const char *retype_value(const struct retype *retype, struct slice value,
                         char scratch[static VALUE_MAX], struct slice *clean);

/* Gives EBADMSG, with a message about a value that retype_value has refused. */
int retype_refuse(const struct retype *retype, struct slice value, const char *cause);

#endif
