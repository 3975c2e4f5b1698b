/*
 * Takes one delivery out: restores the table to just before it, and replays the later ones. How far
 * that has got is part of each batch's state, so it goes on from there after a crash.
 */
#ifndef COMMAND_UNDO_H
#define COMMAND_UNDO_H

#include "storage/table/table.h"

/* The caller has the batch lock alone. A batch that cannot be undone gives EINVAL. */
int undo_delivery(struct table *table, uint64_t batch, struct slice user);

/* Finishes an undo that a crash or an error cut short, if there is one. */
int undo_resume(struct table *table);

#endif
