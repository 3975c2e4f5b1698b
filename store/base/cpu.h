/* Chooses the instruction set for the readers and the UTF-8 check. Results never depend on it. */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#ifdef __x86_64__
#define AVX2_FUNCTION __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#endif

enum cpu_level {
    CPU_GENERAL, /* no scanner: libcsv reads every record */
    CPU_PORTABLE,
    CPU_AVX2,
};

/* The best level that this processor supports, within the limit set by cpu_limit_level. */
enum cpu_level cpu_level(void);

/* For tests: readers made from now on use nothing above `limit`. */
void cpu_limit_level(enum cpu_level limit);

#endif
