#include "writers.h"

#include "base/lock.h"

void writers_init(struct writers *writers, pid_t opening_thread)
{
    *writers = (struct writers){
        .opener = process_of(opening_thread),
        .opened_at = process_clock(),
    };
}

void writers_release(struct writers *writers)
{
    number_list_release(&writers->others);
}

static bool has_written(const struct writers *writers, pid_t process)
{
    for (size_t i = 0; i < writers->others.count; i++) {
        if (writers->others.items[i] == (uint64_t)process)
            return true;
    }
    return false;
}

/* A full list first drops the writers that have exited: a shell loop may run one for every line. */
static int add_other(struct number_list *others, pid_t process)
{
    if (others->count == others->capacity) {
        others->count = 0;
        for (size_t i = 0; i < others->capacity; i++) {
            if (process_exists((pid_t)others->items[i]))
                others->items[others->count++] = others->items[i];
        }
    }
    return number_list_add(others, (uint64_t)process);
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
        code = add_other(&writers->others, process);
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

bool writers_are_done(struct writers *writers, pid_t thread, uint64_t inode)
{
    /* Checked twice: a child may pass the file on and exit while the descendants are searched. */
    return !writers->is_shared && !process_may_hold(thread, inode, writers->opened_at) &&
           !writers->is_shared;
}
