/* What came of a delivery, as audit.csv tells it. Errors are as in store.h. */
#ifndef TOOLS_CLI_OUTCOME_H
#define TOOLS_CLI_OUTCOME_H

#include "client.h"

struct delivery {
    struct client *client;
    const char *table;
    const char *path;  /* where it was written, like "staging/a.csv" */
    const char *label; /* what the user calls it */
    uint64_t batch_before;
};

/* Sets `batch_before`. Call it before the file is opened. */
int outcome_prepare(struct delivery *delivery);

/*
 * Prints the batch's counts and its first rejects. EBADMSG, with the reason, if it is held or
 * failed; ENODATA if the delivery made no batch.
 */
int outcome_report(const struct delivery *delivery);

#endif
