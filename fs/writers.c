#include "writers.h"

#include "base/lock.h"
#include "base/memory.h"

void writers_init(struct writers *writers, pid_t opening_thread)
{
    *writers = (struct writers){
        .opener = process_of(opening_thread),
        .opened_at = process_clock(),
    };
}

void writers_release(struct writers *writers)
{
    memory_free(writers->others);
}

static bool has_written(const struct writers *writers, pid_t process)
{
    for (size_t i = 0; i < writers->other_count; i++) {
        if (writers->others[i] == process)
            return true;
    }
    return false;
}

/* Drops the writers that have exited, since a shell loop may run a new one for every line. */
static void forget_exited(struct writers *writers)
{
    size_t kept = 0;

    for (size_t i = 0; i < writers->other_count; i++) {
        if (process_exists(writers->others[i]))
            writers->others[kept++] = writers->others[i];
    }
    writers->other_count = kept;
}

static int add_other(struct writers *writers, pid_t process)
{
    if (writers->other_count == writers->other_capacity)
        forget_exited(writers);

    int code = memory_grow(&writers->others, &writers->other_capacity, writers->other_count + 1,
                           sizeof *writers->others);
    if (!code)
        writers->others[writers->other_count++] = process;
    return code;
}

/* Finds a thread's process now, since the thread may be gone by the time the file is closed. */
static pid_t identify(const struct writers *writers, pid_t thread)
{
    return thread == writers->opener ? thread : process_of(thread);
}

int writers_note_write(struct writers *writers, pid_t thread)
{
    pid_t process = identify(writers, thread);
    int code = 0;

    if (process == writers->opener)
        return 0;
    mutex_lock(&writers->lock, RANK_WRITERS);
    writers->is_shared = true;
    if (!has_written(writers, process))
        code = add_other(writers, process);
    mutex_unlock(&writers->lock);
    return code;
}

bool writers_note_close(struct writers *writers, pid_t thread)
{
    pid_t process = identify(writers, thread);

    if (process == writers->opener)
        return true;
    mutex_lock(&writers->lock, RANK_WRITERS);
    writers->is_shared = true;
    bool wrote = has_written(writers, process);
    mutex_unlock(&writers->lock);
    return wrote;
}

static bool is_shared(struct writers *writers)
{
    mutex_lock(&writers->lock, RANK_WRITERS);
    bool shared = writers->is_shared;
    mutex_unlock(&writers->lock);
    return shared;
}

bool writers_are_done(struct writers *writers, pid_t thread, uint64_t inode)
{
    /* Checked twice: a child may pass the file on and exit while the descendants are searched. */
    return !is_shared(writers) && !process_may_hold(thread, inode, writers->opened_at) &&
           !is_shared(writers);
}
