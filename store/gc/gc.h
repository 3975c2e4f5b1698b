/*
 * Garbage collection: frees replaced blocks, expired plans, unused sources and dropped tables. It
 * works in small updates, so a crash only leaves work for the next run.
 */
#ifndef GC_GC_H
#define GC_GC_H

#include "storage/table/table.h"

int gc_collect(struct store *store);

/* Collects only unused sources, and dead blob files and segments. */
int gc_collect_sources(struct store *store);

#endif
