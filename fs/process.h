/*
 * What /proc tells about the threads that send requests. Nothing here follows a link into a
 * filesystem, so it cannot send a request of its own. A thread that cannot be seen has the id 0.
 */
#ifndef FS_PROCESS_H
#define FS_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Whether /proc belongs to this process's PID namespace, whose ids the kernel's requests use. */
bool process_table_is_ours(void);

/* The process that a thread belongs to; the thread's own id if that cannot be told. */
pid_t process_of(pid_t thread);

bool process_exists(pid_t process);
bool process_is_called(pid_t thread, const char *command);

/* Like "was killed by signal 9". */
struct process_failure {
    char string[48];
};

/* Why a thread is closing a file. */
enum process_fate {
    PROCESS_WELL,    /* it called close, or exits with status 0 */
    PROCESS_FAILING, /* it was killed, or exits non-zero, as `failure` then says */
    PROCESS_HIDDEN,  /* it exits with a status that cannot be seen, or it cannot be seen at all */
};
enum process_fate process_fate_of(pid_t thread, struct process_failure *failure);

/* True only if a signal is certain to end the thread before it runs any more of its program. */
bool process_is_being_killed(pid_t thread);

/* The present time, by the clock that tells when processes started. */
uint64_t process_clock(void);

/*
 * False only if it is proven that neither the thread's process nor any descendant has the inode
 * open for writing. `opened_at` is by process_clock. It may wait for a descendant that is in an
 * exec.
 */
bool process_may_hold(pid_t thread, uint64_t inode, uint64_t opened_at);

#endif
