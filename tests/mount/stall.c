/*
 * Preloaded into the daemon, holds up every commit for as long as the file $STALL exists. It adds a
 * byte to that file when a commit starts to wait.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int fdatasync(int fd)
{
    const char *path = getenv("STALL");
    int stall = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

    if (stall >= 0) {
        if (write(stall, "", 1) != 1)
            abort();
        close(stall);
        while (access(path, F_OK) == 0)
            usleep(1000);
    }
    return (int)syscall(SYS_fdatasync, fd);
}
