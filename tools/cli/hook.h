/*
 * The on_batch program. It runs once for each batch, one run at a time and in order, and nothing
 * waits for it. Users' text reaches it only as UPSERTFS_ variables; no shell is involved.
 */
#ifndef TOOLS_CLI_HOOK_H
#define TOOLS_CLI_HOOK_H

#include "alerts.h"

struct hook;

/* Checks that the program can be run. A name without a slash is looked for in PATH. */
int hook_new(struct hook **made, const char *program, const char *mountpoint,
             struct alerts *alerts);

/* Never waits. From any thread. */
void hook_announce(struct hook *hook, const struct audit_line *line);

/* Gives the runs that are due a few seconds, and logs any that had to be left out. Accepts NULL. */
void hook_destroy(struct hook *hook);

#endif
