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

/*
 * For an unmounted store: removes what expired batches may still have of their rows. That is their
 * edits, which others may share, and the messages of those that an earlier release let expire.
 */
int gc_scrub_expired(struct table *table);

/* Deletes all the records of a table but its own in the catalog. It leaves the sources as they are.
 */
int gc_delete_table_records(struct kv *db, uint64_t table);

#endif
