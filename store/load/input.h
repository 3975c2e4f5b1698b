/* Which bytes a try at a delivery reads, and as what. */
#ifndef LOAD_INPUT_H
#define LOAD_INPUT_H

#include "load/state.h"

/* Under the gate: sets the attempt's cargo, content, origin and the batch that it approves. */
int attempt_choose_cargo(struct attempt *attempt, const struct pending *pending);

/* Makes the next try one at a file of its own, made of a header and the bytes. */
int attempt_set_aside(struct attempt *attempt);

#endif
