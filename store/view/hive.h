/* Directory names as Hive spells them, which is what Spark, DuckDB and others expect. */
#ifndef VIEW_HIVE_H
#define VIEW_HIVE_H

#include "base/buffer.h"

/* Adds "COLUMN=VALUE/" for a field of a stored row. */
void hive_add_directory(struct buffer *path, const char *column, struct slice field);

#endif
