/*
 * A delivery takes one file through the stages: read, bind, clean, dedupe, classify, apply, commit.
 * The rows, the file's place and its line in audit.csv are committed together or not at all.
 */
#ifndef LOAD_DELIVERY_H
#define LOAD_DELIVERY_H

#include "load/request.h"

/*
 * Returns 0 if it was applied or proposed, EBADMSG if held or failed, and EAGAIN if it was an
 * approval whose plan had changed. After any other error a write buffer is in review/, if that
 * could be done.
 */
int delivery_run(struct delivery *delivery);

#endif
