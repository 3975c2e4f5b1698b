/*
 * Implements FROM: each file that a leader table applies is also delivered to its followers. A
 * follower's cursor is part of each batch's state, so it resumes from there after a crash.
 */
#ifndef COMMAND_FOLLOW_H
#define COMMAND_FOLLOW_H

#include "storage/table/table.h"

/*
 * Delivers all that the table's leader, and its leader in turn, has applied so far. A follower does
 * this before any batch of its own, so that each file meets the definition and rows of its time.
 * Such callers may ignore an error, which the next try reports. The caller holds no batch lock.
 */
int follow_catch_up(struct table *table);

/* Has the followers that ask this table with `IN` catch up, before its rows change. */
void follow_feed_askers(struct table *asked);

/* Has all of the table's followers catch up now. */
void follow_feed_all(struct table *leader);

#endif
