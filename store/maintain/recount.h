/* Works out anew which sources are in use, after a job has changed many of their users. */
#ifndef MAINTAIN_RECOUNT_H
#define MAINTAIN_RECOUNT_H

#include "storage/kv/kv.h"

/* Sets each source's `users`, `dependant` and unused mark. One that is missing is made, empty. */
int recount_sources(struct kv *db);

/* Inside an update: leaves a source with no bytes and no base. Its blob files get no mark. */
int recount_empty_source(struct kv *kv, uint64_t source);

#endif
