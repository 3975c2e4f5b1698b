/* Finds all that an erasure is to remove: each member's keys, the marks, and the dirty sources. */
#ifndef MAINTAIN_ERASE_SEARCH_H
#define MAINTAIN_ERASE_SEARCH_H

#include "maintain/erase/erasure.h"

int search_run(struct erasure *erasure);

#endif
