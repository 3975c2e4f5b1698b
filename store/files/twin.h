/* Log rotation compresses a file that has been applied. The copy, its twin, delivers nothing. */
#ifndef FILES_TWIN_H
#define FILES_TWIN_H

#include "db/catalog.h"
#include "db/source.h"

/* Whether `content`, at `place`, is the applied file beside it, compressed. */
int twin_check(struct table *table, struct file_place place, struct content content, bool *is_twin);

#endif
