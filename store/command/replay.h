/* Delivers again a file that was applied before: for an undo, or to a follower. */
#ifndef COMMAND_REPLAY_H
#define COMMAND_REPLAY_H

#include "load/delivery.h"

/*
 * Delivers `delivery->range` under the file name and user of `batch`. The caller sets the table,
 * the range and, to have it read as it was then, `original`. A file that is held or fails this time
 * waits in review/, and the result is still 0.
 */
int replay_batch(struct delivery *delivery, const struct batch *batch);

#endif
