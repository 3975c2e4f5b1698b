/* Which names are those of data files. */
#ifndef SCHEMA_DATA_NAME_H
#define SCHEMA_DATA_NAME_H

#include "schema/schema.h"

/* Whether a name ends as data files do when the `files` option is not set. */
bool data_name_by_default(const char *name);

#endif
