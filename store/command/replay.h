/* Delivers again a file that was applied before: for an undo, or to a follower. */
#ifndef COMMAND_REPLAY_H
#define COMMAND_REPLAY_H

#include "load/delivery.h"

/*
 * Delivers what a batch read, under its name and user. A file that is held or fails this time waits
 * in review/, and that is no error.
 */
int replay_batch(struct delivery *delivery, const struct batch *batch);

#endif
