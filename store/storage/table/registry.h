/* Creating, renaming and dropping tables, and what their followers still need of them. */
#ifndef STORAGE_TABLE_REGISTRY_H
#define STORAGE_TABLE_REGISTRY_H

#include "storage/table/catalog.h"

/* EBUSY if a table that follows this one has yet to read any batch before `batch`. */
int registry_check_followers(struct table *table, uint64_t batch);

/* The first of the table's batches that a follower has yet to read, or UINT64_MAX. */
uint64_t registry_first_needed(struct table *table, struct table_name *follower);

/* The caller holds the table's batch lock exclusively. */
int registry_drop(struct table *table);

/* Has the table's followers, if it has any, catch up in the background. */
void registry_wake_followers(struct table *leader);

#endif
