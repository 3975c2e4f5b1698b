/* Finds the tables that an erasure reaches, and what each calls the columns of its patterns. */
#ifndef MAINTAIN_ERASE_RELATIVES_H
#define MAINTAIN_ERASE_RELATIVES_H

#include "maintain/erase/erasure.h"

/* Adds a table, unless it is a member already. The first to be added is the target. */
int relatives_add(struct erasure *erasure, struct table *table);

/* Adds the tables that feed or follow a member, or last did so, and theirs in turn. */
int relatives_add_all(struct erasure *erasure);

struct member *relatives_find(const struct erasure *erasure, uint64_t table);

#endif
