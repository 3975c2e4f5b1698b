/* Which view each path in a table's directory is. */
#ifndef VIEW_PATHS_H
#define VIEW_PATHS_H

#include "api/store.h"

/* view_open, for the table as it stands: it runs no load. */
int view_new(struct table *table, const char *path, struct view **opened);

#endif
