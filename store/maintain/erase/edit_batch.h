/* Writes what is left of the file and the rejects of one batch: see format/edited_file.h. */
#ifndef MAINTAIN_ERASE_EDIT_BATCH_H
#define MAINTAIN_ERASE_EDIT_BATCH_H

#include "maintain/erase/erasure.h"

/*
 * Inside an update of the copy. Gives the batch its new input range, and `lost` what its rejects
 * and events lose. A file that cannot be read is dropped with all its rejects.
 */
int edit_batch(struct kv *kv, struct erasure *erasure, const struct member *member,
               struct batch *batch, struct view_sizes *lost);

#endif
