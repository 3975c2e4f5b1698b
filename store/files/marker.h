/* With done_marker or directory_marker, data files wait until their marker is made. */
#ifndef FILES_MARKER_H
#define FILES_MARKER_H

#include "storage/table/catalog.h"
#include "storage/table/role.h"

/* Whether the table's definition has either. */
bool marker_is_required(struct table *table);

/*
 * If a file of this role is a marker, delivers what it stands for, and returns the first error. It
 * takes each file's `write_lock`, so the caller must hold no such lock, not even the marker's.
 */
int marker_deliver(struct table *table, enum role role, struct file_place place,
                   const struct caller *caller);

#endif
