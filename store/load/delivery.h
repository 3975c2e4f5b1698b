/* A delivery takes one file, or one append, to a batch: in one pass if all goes well. */
#ifndef LOAD_DELIVERY_H
#define LOAD_DELIVERY_H

#include "load/request.h"

/*
 * Returns 0 if it was applied or proposed, or needs its whole file; EBADMSG if held or failed, and
 * EAGAIN if it was an approval whose plan had changed. After any other error a write buffer is in
 * review/, if that could be done.
 */
int delivery_run(struct delivery *delivery);

/* Adds an undo's replay to its `trial`. EBADMSG if the file cannot be read; nothing is recorded. */
int delivery_try(struct delivery *delivery);

#endif
