/* Gives the copy a root, and each table that has any record a place in the catalog. */
#ifndef MAINTAIN_REPAIR_CATALOG_H
#define MAINTAIN_REPAIR_CATALOG_H

#include "maintain/repair/repair.h"

/* It runs before the copy is opened as a store, and removes the tables that were dropped. */
int catalog_mend(struct repair *repair, struct kv *db);

#endif
