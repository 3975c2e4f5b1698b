/*
 * Preloaded, sets a process's calendar back by $DAYS_AGO days. libfaketime would do the same, but
 * it deadlocks with the sanitizers.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *days = getenv("DAYS_AGO");
    int result = (int)syscall(SYS_clock_gettime, clock, now);

    if (result == 0 && clock == CLOCK_REALTIME && days)
        now->tv_sec -= strtol(days, NULL, 10) * 24 * 60 * 60;
    return result;
}
