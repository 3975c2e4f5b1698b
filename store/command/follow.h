/*
 * FROM: a follower is delivered each file that its leader applies. How far it has got is part of
 * each batch's state, so it goes on from there after a crash.
 */
#ifndef COMMAND_FOLLOW_H
#define COMMAND_FOLLOW_H

#include "storage/table/table.h"

/*
 * Delivers all that the table's leader, and its leader in turn, has applied so far. A follower does
 * this before any batch of its own, so that each file meets the definition and rows of its time. It
 * goes on after an error, which the next try reports. The caller holds no batch lock.
 */
int follow_catch_up(struct table *table);

/* Has all of the table's followers catch up now. */
void follow_feed_all(struct table *leader);

#endif
