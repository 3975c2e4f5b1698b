/* Which instructions the scanner and the UTF-8 check use. Every choice gives the same results. */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#ifdef __x86_64__
#define AVX2_FUNCTION __attribute__((target("avx2,bmi,popcnt")))
#endif

enum cpu_level {
    CPU_GENERAL, /* no scanner: libcsv reads every record */
    CPU_PORTABLE,
    CPU_AVX2,
};

/* The best that this processor offers. */
enum cpu_level cpu_level(void);

/* For tests: readers made from now on use nothing above `limit`. */
void cpu_limit_level(enum cpu_level limit);

#endif
