/*
 * Undoes one delivery: restores the table to just before it, and replays the later ones. The undo
 * cursor is part of each batch's state, so the replay resumes from there after a crash.
 */
#ifndef COMMAND_UNDO_H
#define COMMAND_UNDO_H

#include "storage/table/table.h"

/* The caller holds the batch lock exclusively. A batch that cannot be undone gives EINVAL. */
int undo_delivery(struct table *table, uint64_t batch, struct slice user);

/* Finishes an undo that a crash or an error cut short, if there is one. */
int undo_resume(struct table *table);

/* The same, for a caller that holds the batch lock exclusively. */
int undo_resume_locked(struct table *table);

#endif
