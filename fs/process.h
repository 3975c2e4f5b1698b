/*
 * What /proc tells about the threads that send requests. Nothing here follows a link into a
 * filesystem, so it cannot send a request of its own. A thread that cannot be seen has the id 0.
 */
#ifndef FS_PROCESS_H
#define FS_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Whether /proc numbers processes as this process, and so the kernel's requests, do. */
bool process_table_is_ours(void);

/* The process that a thread belongs to; the thread's own id if that cannot be told. */
pid_t process_of(pid_t thread);

bool process_exists(pid_t process);

/* Like "was killed by signal 9". */
struct process_failure {
    char string[48];
};

/* Whether the thread is closing its files because its process was killed, or exits non-zero. */
bool process_is_failing(pid_t thread, struct process_failure *failure);

/* False only if it is proven that neither it nor any descendant has that inode open to write. */
bool process_may_hold(pid_t thread, uint64_t inode);

#endif
