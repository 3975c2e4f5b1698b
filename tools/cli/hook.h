/*
 * The on_batch program. It runs once for each batch, one run at a time and in order, and nothing
 * waits for it. Users' text reaches it only as UPSERTFS_ variables; no shell is involved.
 */
#ifndef TOOLS_CLI_HOOK_H
#define TOOLS_CLI_HOOK_H

#include <limits.h>

#include "alerts.h"

/* Start one as {0}. */
struct hook {
    char program[PATH_MAX];
    const char *mountpoint;
    struct alerts *alerts;
    struct queue queue;             /* a message is the variables of a run, each with its NUL */
    _Atomic uint64_t closing_limit; /* by clock_steady; 0 until the mount has ended */
    size_t left_out;
};

/* Checks that the program can be run. A name without a slash is looked for in PATH. */
int hook_start(struct hook *hook, const char *program, const char *mountpoint,
               struct alerts *alerts);

/* Never waits. From any thread. */
void hook_announce(struct hook *hook, const struct audit_line *line);

/* Gives the runs that are due a few seconds, and logs any that had to be left out. */
void hook_stop(struct hook *hook);

#endif
