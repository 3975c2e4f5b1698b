/* With done_marker, a data file waits in staging/ until its marker is made. */
#ifndef FILES_MARKER_H
#define FILES_MARKER_H

#include "storage/table/catalog.h"

/* Whether the table's definition has a done_marker. */
bool marker_is_required(struct table *table);

/*
 * Delivers the files that the marker at `place` stands for, and returns the first error. It takes
 * each file's `write_lock`, so the caller must hold no such lock, not even the marker's.
 */
int marker_deliver(struct table *table, struct file_place place, const struct caller *caller);

#endif
