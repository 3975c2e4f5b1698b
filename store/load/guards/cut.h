/* The signs that a file is only a part of an upload that was cut short. */
#ifndef LOAD_GUARDS_CUT_H
#define LOAD_GUARDS_CUT_H

#include "load/state.h"

/* For a load that has been read. Sets `*cause`, to a constant, if it is to be held. */
int cut_find_cause(const struct load_state *load, const struct version *base, const char **cause);

#endif
