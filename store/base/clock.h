/* The wall clock and the monotonic clock. All times and durations are in microseconds. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define CLOCK_SECOND UINT64_C(1000000)
#define CLOCK_DAY (86400 * CLOCK_SECOND)

enum {
    CLOCK_DATE_SIZE = sizeof "2026-03-05" - 1,
    CLOCK_TIME_SIZE = sizeof "2026-03-05T10:00:00.000000Z" - 1,
};

/* The time since the Unix epoch. */
uint64_t clock_now(void);

/* The time since an arbitrary starting point. It never goes backwards. */
uint64_t clock_steady(void);

static inline struct timespec clock_to_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / CLOCK_SECOND), (long)(time % CLOCK_SECOND * 1000)};
}

/* A system time as views show it: always CLOCK_TIME_SIZE characters. */
struct clock_text {
    char string[CLOCK_TIME_SIZE + 1];
};
struct clock_text clock_format(uint64_t time);

#endif
