#include "base/cpu.h"

#include <stdatomic.h>

static _Atomic enum cpu_level level_limit = CPU_AVX2;

enum cpu_level cpu_level(void)
{
    enum cpu_level limit = atomic_load(&level_limit);
    enum cpu_level best = CPU_PORTABLE;

#ifdef AVX2_FUNCTION
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt"))
        best = CPU_AVX2;
#endif
    return best < limit ? best : limit;
}

void cpu_limit_level(enum cpu_level limit)
{
    atomic_store(&level_limit, limit);
}
