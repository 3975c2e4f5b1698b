/* Being a service: going into the background, saying when ready, and being told to stop. */
#ifndef TOOLS_CLI_DAEMON_H
#define TOOLS_CLI_DAEMON_H

#include <stdbool.h>

/*
 * Forks, and returns only in the child. The parent passes on what the child prints to standard
 * error, and exits with 0 at daemon_ready, or else with the child's own status.
 */
int daemon_detach(void);

/* Tells the waiting parent, if there is one, and the service manager. */
void daemon_ready(bool is_detached);

void daemon_stopping(void);

/* Blocks the signals that ask the daemon to stop, and sets `*stop` to a signalfd for them. */
int daemon_catch_signals(int *stop);

#endif
