#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "base/memory.h"

/* The added variables, then this process's own. The strings are borrowed. */
static char **environment_new(struct slice variables)
{
    size_t count = 0;

    for (size_t i = 0; i < variables.size; i++)
        count += variables.data[i] == '\0';
    for (char **own = environ; *own; own++)
        count++;

    char **environment = memory_zeroed(count + 1, sizeof *environment);
    if (!environment)
        return NULL;
    count = 0;
    for (; variables.size > 0; variables = slice_after(variables, strlen(variables.data) + 1))
        environment[count++] = (char *)variables.data;
    for (char **own = environ; *own; own++) {
        if (!slice_starts_with(slice_of(*own), "UPSERTFS_") &&
            !slice_starts_with(slice_of(*own), "NOTIFY_SOCKET="))
            environment[count++] = *own;
    }
    return environment;
}

static int connect_streams(posix_spawn_file_actions_t *actions, const int *streams)
{
    int code = 0;

    for (int fd = 0; !code && fd <= STDERR_FILENO; fd++)
        code = streams[fd] ? posix_spawn_file_actions_adddup2(actions, streams[fd], fd)
                           : posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
    return code ? code : posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
}

int spawn_program(const struct spawn_request *request, pid_t *child)
{
    char *words[] = {(char *)request->program, NULL};
    char **environment = environment_new(request->variables);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawn_file_actions_init(&actions);

    int code = environment ? connect_streams(&actions, request->streams) : ENOMEM;
    if (!code)
        code = posix_spawn(child, request->program, &actions, &attributes, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    memory_free(environment);
    return code;
}
