/* The kernels that check each row's key and sequence, and encode them as its sort key. */
#ifndef LOAD_CLEAN_SORT_KEY_H
#define LOAD_CLEAN_SORT_KEY_H

#include "load/clean/cleaner.h"

/* This comes first, and takes rows that are rejected already: a snapshot needs their keys too. */
void sort_key_add_key(struct cleaner *cleaner, struct selection *selection);
void sort_key_add_sequence(struct cleaner *cleaner, struct selection *selection);

#endif
