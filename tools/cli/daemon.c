#include "daemon.h"

#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "command.h"

/* The child sends a NUL, which no message holds, when it is ready. */
static enum exit_status await_child(pid_t child, int messages)
{
    char byte = 0;
    int status = 0;

    while (read(messages, &byte, 1) == 1) {
        if (byte == '\0')
            return EXIT_DONE;
        fputc(byte, stderr);
    }
    if (waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) != 0)
        return WEXITSTATUS(status);
    error_format("the daemon ended before the mount was ready");
    return complain(EXIT_REFUSED);
}

int daemon_detach(void)
{
    int messages[2];
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

    if (nothing < 0 || pipe2(messages, O_CLOEXEC) < 0)
        return error_system("cannot go into the background");

    pid_t child = fork();
    if (child < 0)
        return error_system("cannot go into the background");
    if (child > 0) {
        close(messages[1]);
        _exit(await_child(child, messages[0]));
    }
    setsid();
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(messages[1], STDERR_FILENO);
    closefrom(STDERR_FILENO + 1); /* the caller's pipes and locks must not live as long as this */
    return 0;
}

/* systemd's protocol: one datagram to the socket that the environment names. */
static void notify_manager(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = path ? strlen(path) : 0;

    if (size == 0 || size > sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, size);
    if (path[0] == '@')
        address.sun_path[0] = '\0';

    int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (manager >= 0) {
        sendto(manager, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size));
        close(manager);
    }
}

void daemon_ready(bool is_detached)
{
    notify_manager("READY=1");
    if (is_detached) {
        fputc('\0', stderr);
        dup2(STDOUT_FILENO, STDERR_FILENO);
    }
}

void daemon_stopping(void)
{
    notify_manager("STOPPING=1");
}

int daemon_catch_signals(int *stop)
{
    sigset_t signals;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* or a hook's status would be lost */
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* not under nohup */
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *stop = signalfd(-1, &signals, SFD_CLOEXEC);
    return *stop < 0 ? error_system("cannot catch signals") : 0;
}
