/* Starts other programs, with no shell and nothing of this process but its environment. */
#ifndef BASE_SPAWN_H
#define BASE_SPAWN_H

#include <sys/types.h>

#include "base/slice.h"

struct spawn_request {
    const char *program;    /* a path */
    struct slice variables; /* to add to the environment: each "NAME=value", and a NUL */
    int streams[3];         /* for its standard input, output and error; 0 for /dev/null */
};

/* The child leads a process group of its own. Returns an errno value, and sets no message. */
int spawn_program(const struct spawn_request *request, pid_t *child);

#endif
