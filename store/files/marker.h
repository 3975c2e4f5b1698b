/* With done_marker, a data file waits in staging/ until its marker is made. */
#ifndef FILES_MARKER_H
#define FILES_MARKER_H

#include "db/catalog.h"

/* Delivers the files that the marker at `place` stands for. Returns the first bad outcome. */
int marker_deliver(struct table *table, struct file_place place, const struct caller *caller);

#endif
