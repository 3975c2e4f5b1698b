#include "base/cpu.h"

#include <stdatomic.h>

static _Atomic enum csv_speed speed_limit = CSV_SPEED_AVX2;

enum csv_speed csv_speed(void)
{
    enum csv_speed limit = atomic_load(&speed_limit);
    enum csv_speed best = CSV_SPEED_PORTABLE;

#ifdef CSV_AVX2_FUNCTION
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("popcnt"))
        best = CSV_SPEED_AVX2;
#endif
    return best < limit ? best : limit;
}

void csv_limit_speed(enum csv_speed limit)
{
    atomic_store(&speed_limit, limit);
}
