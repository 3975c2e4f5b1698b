/*
 * Deliveries of files that were applied before: by an undo, to their own table; and by FROM, to a
 * follower. How far either has got is part of each batch's state, so both go on exactly where they
 * were after a crash.
 */
#ifndef COMMAND_FOLLOW_H
#define COMMAND_FOLLOW_H

#include "load/delivery.h"

/*
 * Delivers what a batch read, under its name and user. A file that is held or fails this time waits
 * in review/, and that is no error.
 */
int replay_batch(struct delivery *delivery, const struct batch *batch);

/* The caller has the batch lock alone. A batch that cannot be undone gives EINVAL. */
int undo_delivery(struct table *table, uint64_t batch, struct slice user);

/* Finds a delivery that was undone by batch `head`, and read some of a source's first bytes; or 0.
 */
int undo_find_in_source(const struct table *table, uint64_t head, uint64_t source, uint64_t end,
                        uint64_t *undone);

/* Finishes an undo that a crash or an error cut short, if there is one. */
int undo_resume(struct table *table);

/*
 * Delivers all that the table's leader, and its leader in turn, has applied so far. A follower does
 * this before any batch of its own, so that each file meets the definition and rows of its time. It
 * goes on after an error, which the next try reports. The caller holds no batch lock.
 */
int follow_catch_up(struct table *table);

/* Has the table's followers catch up soon, or now. */
void follow_wake(struct table *leader);
void follow_feed_all(struct table *leader);

#endif
