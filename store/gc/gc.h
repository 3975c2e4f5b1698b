/*
 * Gives back the space of what nothing needs any more: replaced blocks, expired plans, unused
 * sources and dropped tables. It works in small updates, and a crash only leaves it more to do.
 */
#ifndef GC_GC_H
#define GC_GC_H

#include "storage/table/table.h"

int gc_collect(struct store *store);

/* Only the sources and their blob files. */
int gc_collect_sources(struct store *store);

#endif
