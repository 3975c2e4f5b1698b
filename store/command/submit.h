/* Delivers a file that a user wrote, after any work that its table still had pending. */
#ifndef COMMAND_SUBMIT_H
#define COMMAND_SUBMIT_H

#include "load/delivery.h"

/* Like delivery_run, once the table has caught up with its leader and finished any undo. */
int submit_delivery(struct delivery *delivery);

#endif
