/*
 * Recognises the compressed copy that log rotation makes of a file that has been applied. Such a
 * copy is stored, but not delivered again.
 */
#ifndef FILES_ROTATED_COPY_H
#define FILES_ROTATED_COPY_H

#include "storage/blob/source.h"
#include "storage/table/catalog.h"

/* Whether `content`, at `place`, is the applied file beside it, compressed. */
int rotated_copy_check(struct table *table, struct file_place place, struct content content,
                       bool *is_rotated_copy);

#endif
