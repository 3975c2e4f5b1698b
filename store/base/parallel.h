/* Runs one function on several threads at once. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stddef.h>

enum {
    PARALLEL_MAX = 16
};

/* How many processors this process may use, up to PARALLEL_MAX. */
size_t parallel_processors(void);

/*
 * Calls `work` on the calling thread and on up to `size` - 1 others, and waits for them all. The
 * calls must share the work out among themselves. Returns the error of one that failed.
 */
int parallel_run(size_t size, int (*work)(void *context), void *context);

#endif
