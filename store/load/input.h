/* Which bytes a pass of a delivery reads, and as what. */
#ifndef LOAD_INPUT_H
#define LOAD_INPUT_H

#include "load/state.h"

/* Under the batch lock: sets the load's input range, its content and the batch that it approves. */
int input_choose(struct load_state *load, const struct table_txn *txn);

/* Makes the next pass read a file of its own, made of a header and the bytes. */
int input_quarantine(struct load_state *load);

#endif
