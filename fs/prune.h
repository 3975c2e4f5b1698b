/*
 * Asks the kernel to forget nodes. Left alone it does that only when the machine is short of
 * memory, so a reader that goes through millions of keys would leave a node for each.
 */
#ifndef FS_PRUNE_H
#define FS_PRUNE_H

#include "request.h"

/* Does nothing while the nodes fit their budget, or before Linux 6.18. For one thread only. */
void prune_nodes(struct fs *fs);

#endif
