#include "hook.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/spawn.h"

#define RUN_TIMEOUT (600 * CLOCK_SECOND)
#define CLOSING_TIMEOUT (5 * CLOCK_SECOND)

enum {
    WAIT_MILLISECONDS_MAX = 50
};

static bool is_out_of_time(struct hook *hook)
{
    uint64_t limit = hook->closing_limit;

    return limit != 0 && clock_steady() > limit;
}

static void await(struct hook *hook, pid_t child)
{
    uint64_t deadline = clock_steady() + RUN_TIMEOUT;
    int status = 0;

    for (int pause = 1; waitpid(child, &status, WNOHANG) == 0;) {
        if (clock_steady() > deadline || is_out_of_time(hook)) {
            kill(-child, SIGKILL);
            waitpid(child, &status, 0);
            alerts_log(hook->alerts, "on_batch: %s took too long, and was killed", hook->program);
            return;
        }
        poll(NULL, 0, pause);
        pause += pause < WAIT_MILLISECONDS_MAX;
    }
    if (WIFSIGNALED(status))
        alerts_log(hook->alerts, "on_batch: %s was killed by signal %d", hook->program,
                   WTERMSIG(status));
    else if (status != 0)
        alerts_log(hook->alerts, "on_batch: %s exited with status %d", hook->program,
                   WEXITSTATUS(status));
}

static void report_left_out(struct hook *hook, size_t count)
{
    if (count > 0)
        alerts_log(hook->alerts, "on_batch: %s fell behind, and was not run for %zu of the batches",
                   hook->program, count);
}

static void run(void *context, struct slice variables, size_t lost)
{
    struct hook *hook = context;
    pid_t child = 0;

    report_left_out(hook, lost);
    if (is_out_of_time(hook)) {
        hook->left_out++;
        return;
    }

    int code = spawn_program(&(struct spawn_request){hook->program, variables}, &child);
    if (code) {
        error_plain(code);
        alerts_log(hook->alerts, "on_batch: cannot run %s: %s", hook->program, error_message());
    } else {
        await(hook, child);
    }
}

/* The path is made absolute, as the daemon leaves its directory. Links are kept, for argv[0]. */
static int check_program(const char *path, char program[static PATH_MAX])
{
    char here[PATH_MAX] = "";
    struct stat file;

    if (stat(path, &file) < 0 || access(path, X_OK) < 0 ||
        (path[0] != '/' && !getcwd(here, sizeof here)))
        return error_system("on_batch: cannot run %s", path);
    if (!S_ISREG(file.st_mode))
        return error_set(EACCES, "on_batch: cannot run %s: it is not a file", path);
    if (snprintf(program, PATH_MAX, "%s%s%s", here, here[0] ? "/" : "", path) >= PATH_MAX)
        return error_prefix(error_plain(ENAMETOOLONG), "on_batch: ");
    return 0;
}

static int find_program(const char *name, char program[static PATH_MAX])
{
    const char *folders = getenv("PATH");
    char path[PATH_MAX];

    if (strchr(name, '/'))
        return check_program(name, program);
    for (const char *at = folders ? folders : "/usr/bin:/bin"; *at; at += *at == ':') {
        int size = (int)strcspn(at, ":");

        if (snprintf(path, sizeof path, "%.*s/%s", size, at, name) < PATH_MAX &&
            check_program(path, program) == 0)
            return 0;
        at += size;
    }
    return error_set(ENOENT, "on_batch: there is no program %s in PATH; give its path", name);
}

int hook_start(struct hook *hook, const char *program, const char *mountpoint,
               struct alerts *alerts)
{
    int code = find_program(program, hook->program);

    hook->mountpoint = mountpoint;
    hook->alerts = alerts;
    return code ? code : queue_start(&hook->queue, run, hook);
}

static void add_variable(struct buffer *variables, const char *name, const char *value)
{
    buffer_add_string(variables, "UPSERTFS_");
    for (; *name; name++)
        buffer_add_char(variables, (char)toupper((unsigned char)*name));
    buffer_add_char(variables, '=');
    buffer_add(variables, value, strlen(value) + 1);
}

void hook_announce(struct hook *hook, const struct audit_line *line)
{
    struct buffer variables = {0};

    add_variable(&variables, "mountpoint", hook->mountpoint);
    add_variable(&variables, "table", line->table);
    for (size_t i = 0; i < line->count; i++)
        add_variable(&variables, line->names[i], line->values[i]);
    if (buffer_status(&variables))
        report_left_out(hook, 1);
    else
        queue_add(&hook->queue, buffer_slice(&variables));
    buffer_release(&variables);
}

void hook_stop(struct hook *hook)
{
    hook->closing_limit = clock_steady() + CLOSING_TIMEOUT;
    queue_stop(&hook->queue);
    report_left_out(hook, hook->left_out);
}
