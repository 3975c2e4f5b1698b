/* Copies a member's batch records, with sizes that no longer count what is erased. */
#ifndef MAINTAIN_ERASE_WRITE_BATCHES_H
#define MAINTAIN_ERASE_WRITE_BATCHES_H

#include "maintain/erase/write_rows.h"

/* Comes after rows_write, and ends with the batch of the erasure itself, if `message` has text. */
int batches_write(struct erasure *erasure, const struct member *member,
                  const struct shrinkages *shrinkages, struct slice message);

#endif
