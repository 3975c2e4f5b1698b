/* Limits the nodes that the kernel remembers. */
#ifndef FS_PRUNE_H
#define FS_PRUNE_H

#include "node.h"

/*
 * Asks the kernel to forget the nodes that are beyond the budget. Left alone it does that only when
 * the machine is short of memory, so a reader that goes through millions of keys would leave a node
 * for each. Does nothing before Linux 6.18. For one thread only.
 */
void nodes_prune(struct nodes *nodes, int device);

#endif
