/* A progress bar on standard error, drawn only if that is a terminal. */
#ifndef TOOLS_CLI_PROGRESS_H
#define TOOLS_CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *name;
    uint64_t total; /* in bytes; 0 if it is not known */
    bool is_visible;
    uint64_t next_drawing;
};

struct progress progress_start(const char *name, uint64_t total);
void progress_update(struct progress *progress, uint64_t done);

/* Shows what is being waited for, now that all bytes are done. */
void progress_await(struct progress *progress, uint64_t done, const char *activity);

/* Leaves the line empty. */
void progress_end(struct progress *progress);

#endif
