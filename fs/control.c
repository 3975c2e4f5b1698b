/*
 * A table's `control` file. Each line runs inside the write that ends it, so that its writer sees
 * the error. A write that stops short of a line end is taken to end the line too, unless it looks
 * like a full buffer: then the rest of the line is awaited, until the file is closed.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/lock.h"
#include "opened.h"
#include "process.h"

enum {
    BUFFER_UNIT = 512,
    COMMAND_MAX = 64 << 10,
};

struct table_name {
    uint64_t id;
    char string[NAME_MAX + 1];
};

struct control {
    struct opened opened;
    pthread_mutex_t lock;
    struct buffer line;     /* the part of the next line received so far */
    struct table_name name; /* as of the last command */
    bool has_dropped_table;
};

static int match_table(void *context, const char *name, mode_t type, uint64_t id)
{
    struct table_name *wanted = context;

    (void)type;
    if (id == wanted->id)
        snprintf(wanted->string, sizeof wanted->string, "%s", name);
    return 0;
}

static int run_command(struct control *control, fuse_req_t request, struct slice command)
{
    struct caller caller = request_caller(request);
    struct table *table = control->opened.node->table;

    control->name.id = table_id(table);
    int code = store_list(request_fs(request)->store, match_table, &control->name);
    if (!code)
        code = table_command(table, command, &caller);
    if (!code && table_is_dropped(table))
        control->has_dropped_table = true;
    if (code)
        error_prefix(code, "%s/control: %s: ", control->name.string, slice_escape(command).string);
    return code;
}

/* Runs the buffered line, unless it is blank, and empties the buffer. */
static int run_line(struct control *control, fuse_req_t request)
{
    struct slice line = buffer_slice(&control->line);
    int code = buffer_status(&control->line);

    if (slice_ends_with(line, "\r"))
        line.size--;
    line = slice_trim(line);
    if (!code && line.size > 0)
        code = run_command(control, request, line);
    buffer_release(&control->line);
    return code;
}

static int run_lines(struct control *control, fuse_req_t request, struct slice data)
{
    bool more_may_come = data.size % BUFFER_UNIT == 0;
    int code = 0;

    while (!code && data.size > 0) {
        const char *end = memchr(data.data, '\n', data.size);
        size_t size = end ? (size_t)(end - data.data) : data.size;

        if (control->line.size + size > COMMAND_MAX) {
            buffer_release(&control->line);
            return error_set(E2BIG, "control: a command is over %d bytes", COMMAND_MAX);
        }
        buffer_add(&control->line, data.data, size);
        data = slice_after(data, end ? size + 1 : size);
        if (end || !more_may_come)
            code = run_line(control, request);
    }
    return code;
}

/*
 * Logs an error unless it is logged elsewhere: EINVAL as a failed batch, and faults by
 * request_reply. EINTR means only that the sender was killed.
 */
static int report_error(fuse_req_t request, int code)
{
    if (code != EINVAL && code != EINTR &&
        (error_kind_of(code) == ERROR_REQUEST || error_kind_of(code) == ERROR_INPUT))
        request_report(request);
    return code;
}

static int write_control(struct opened *opened, fuse_req_t request, struct slice data,
                         uint64_t offset)
{
    struct control *control = (struct control *)opened;

    (void)offset;
    int code = request_wait_and_yield(request, opened->node->table);
    mutex_lock(&control->lock, RANK_CONTROL);
    if (code)
        buffer_release(&control->line);
    else
        code = run_lines(control, request, data);
    mutex_unlock(&control->lock);
    return report_error(request, code);
}

/* Abandonment is checked last, because the process may vanish from /proc once that happens. */
static bool sender_has_failed(fuse_req_t request)
{
    struct process_failure failure;

    return process_fate_of(request_thread(request), &failure) == PROCESS_FAILING ||
           waiter_is_abandoned();
}

static int flush_control(struct opened *opened, fuse_req_t request)
{
    struct control *control = (struct control *)opened;

    request_wait_and_yield(request, opened->node->table);
    mutex_lock(&control->lock, RANK_CONTROL);
    /* A killed writer's partial line is dropped: "restore 12" cut short is a valid command too. */
    if (control->line.size > 0 && sender_has_failed(request))
        buffer_release(&control->line);
    int code = run_line(control, request);
    struct table_name dropped = control->has_dropped_table ? control->name : (struct table_name){0};
    control->has_dropped_table = false;
    mutex_unlock(&control->lock);

    /*
     * This is put off until the close: during a write, the writer holds a kernel lock that `rm -r`
     * may be waiting for.
     */
    if (dropped.id) {
        waiter_leave();
        request_withdraw_name(request, dropped.string);
    }
    return report_error(request, code);
}

static void close_control(struct opened *opened)
{
    buffer_release(&((struct control *)opened)->line);
}

const struct opened_type control_type = {sizeof(struct control), .write = write_control,
                                         .flush = flush_control, .close = close_control};
