/* What the commands that go through a whole store share. */
#ifndef TOOLS_CLI_MAINTENANCE_H
#define TOOLS_CLI_MAINTENANCE_H

#include "api/store.h"
#include "command.h"

#define MEMORY_OPTION                                                                              \
    {                                                                                              \
        "memory", 0, "SIZE", "how much memory it may use, as for a mount"                          \
    }

/* With a progress bar, and reports that go to `stream`. */
struct maintenance maintenance_on(FILE *stream);

/* `memory` is the option's value, or NULL. */
int maintenance_limit(struct maintenance *job, const char *memory);

/* Clears the progress bar, and says which mount an EBUSY is about. */
int maintenance_finish(int code, const char *store);

/* Copying into the store, or through its mount, would change what is being copied. */
int maintenance_check_destination(const char *store, const char *destination);

#endif
