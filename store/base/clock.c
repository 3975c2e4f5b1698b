#include "base/clock.h"

#include <stdio.h>
#include <time.h>

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * CLOCK_SECOND + (uint64_t)now.tv_nsec / 1000;
}

uint64_t clock_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

uint64_t clock_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

struct clock_text clock_format(uint64_t time)
{
    struct clock_text text = {""};
    time_t seconds = (time_t)(time / CLOCK_SECOND);
    struct tm parts;

    gmtime_r(&seconds, &parts);
    size_t size = strftime(text.string, sizeof text.string, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(text.string + size, sizeof text.string - size, ".%06uZ",
             (unsigned)(time % CLOCK_SECOND));
    return text;
}
