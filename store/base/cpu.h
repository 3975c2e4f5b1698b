/* Which instructions the scanner and the UTF-8 check use. Every choice gives the same results. */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#ifdef __x86_64__
#define CSV_AVX2_FUNCTION __attribute__((target("avx2,bmi,popcnt")))
#endif

enum csv_speed {
    CSV_SPEED_GENERAL, /* no scanner: libcsv reads every record */
    CSV_SPEED_PORTABLE,
    CSV_SPEED_AVX2,
};

/* The best that this processor offers. */
enum csv_speed csv_speed(void);

/* For tests: readers made from now on use nothing above `limit`. */
void csv_limit_speed(enum csv_speed limit);

#endif
