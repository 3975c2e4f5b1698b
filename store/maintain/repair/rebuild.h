/*
 * Makes a table's blocks and plans anew, by running each of its applied batches again under its own
 * number. Each must come to the plan and the rows that its record has counted.
 */
#ifndef MAINTAIN_REPAIR_REBUILD_H
#define MAINTAIN_REPAIR_REBUILD_H

#include "maintain/repair/repair.h"

/*
 * The table must have all its batches, unexpired. New blocks and rows take their ids and ordinals
 * from `state`, and no old block is touched. The rejects of the batches in `damaged` are written
 * too. EUCLEAN if a batch comes out otherwise; the plans up to that one are then not to be used.
 */
int rebuild_table(struct repair *repair, const struct version *newest,
                  const struct number_list *damaged, struct table_state *state,
                  struct block_index **blocks);

#endif
