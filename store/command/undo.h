/*
 * Undoes one delivery: restores the table to just before it, and replays the later ones. The undo
 * cursor is part of each batch's state, so the replay resumes from there after a crash. A reread
 * is the same, except that it replays that delivery too, and all under today's definition.
 */
#ifndef COMMAND_UNDO_H
#define COMMAND_UNDO_H

#include "storage/table/table.h"

struct undo_request {
    uint64_t batch;
    struct slice user;
    bool rereads;
    bool only_plans; /* one batch proposes the net effect */
};

/* The caller holds the batch lock exclusively. What cannot be done gives EINVAL. */
int undo_run(struct table *table, const struct undo_request *request);

/* Finishes an undo that a crash or an error cut short, if there is one. */
int undo_resume(struct table *table);

/* The same, for a caller that holds the batch lock exclusively. */
int undo_resume_locked(struct table *table);

#endif
