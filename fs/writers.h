/*
 * Tracks the processes that use one open file, to tell whether a close is the last.
 *
 * FLUSH comes at every close of every duplicate, and its answer is what close returns. RELEASE
 * comes after the last one, when nobody is left to hear of a failure. A close is taken to be the
 * last only when all of this is proven, and otherwise the file waits for RELEASE:
 *
 *  1. It comes from the process that opened the file.
 *  2. No other process has written to the file or closed it.
 *  3. Neither that process nor a descendant still has a descriptor for it.
 *
 * Any thread may call these.
 */
#ifndef FS_WRITERS_H
#define FS_WRITERS_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/numbers.h"
#include "process.h"

struct writers {
    pthread_mutex_t lock;
    pid_t opener;
    uint64_t opened_at;        /* by process_clock */
    atomic_bool is_shared;     /* rule 2 is broken */
    struct number_list others; /* the other processes that wrote, less some that have since gone */
};

void writers_init(struct writers *writers, pid_t opening_thread);
void writers_release(struct writers *writers);

int writers_note_write(struct writers *writers, pid_t thread);

/* Returns whether the thread's process opened or wrote, so that its death would matter. */
bool writers_note_close(struct writers *writers, pid_t thread);

/* Whether the close that has just been noted is the last. `inode` is the file's st_ino. */
bool writers_are_done(struct writers *writers, pid_t thread, uint64_t inode);

#endif
