/* A mount's log: syslog, and standard error too in the foreground. Logging never waits. */
#ifndef TOOLS_CLI_ALERTS_H
#define TOOLS_CLI_ALERTS_H

#include "api/store.h"
#include "queue.h"

/* Start one as {0}. */
struct alerts {
    struct queue queue;
    bool to_standard_error;
};

int alerts_init(struct alerts *alerts, bool in_foreground);

/* Returns when all is written. */
void alerts_release(struct alerts *alerts);

/* Logs one line. The values may be users' own text. */
void alerts_log(struct alerts *alerts, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Logs an overdue table, or a held or failed batch, since many writers ignore close's result. */
void alerts_log_batch(struct alerts *alerts, const struct audit_line *line);

#endif
