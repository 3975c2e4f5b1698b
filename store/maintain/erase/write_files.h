/*
 * What becomes of the files in a member's inboxes whose sources are dirty.
 *
 *     a file of lines                    keeps its form, so that it can still be added to
 *     any other, waiting in review/      becomes the plain CSV of its batch
 *     any other, applied                 is deleted, since its batch has the other records
 *     any other                          keeps the erasure from starting
 *     one that cannot be read            is deleted
 */
#ifndef MAINTAIN_ERASE_WRITE_FILES_H
#define MAINTAIN_ERASE_WRITE_FILES_H

#include "maintain/erase/erasure.h"

/* Reports and counts the files that will be deleted. EBUSY for one that keeps it from starting. */
int files_plan(struct erasure *erasure, struct member *member);

/* Comes after batches_write, for every member. */
int files_write(struct erasure *erasure, struct member *member);

#endif
