/*
 * Preloaded, acts as `ulimit -v` with $MEBIBYTES_LEFT of address space to spare. The limit cannot
 * be set from outside, because a sanitizer takes terabytes before the program starts.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

__attribute__((constructor)) static void limit_address_space(void)
{
    const char *left = getenv("MEBIBYTES_LEFT");
    FILE *sizes = fopen("/proc/self/statm", "re");
    char pages[128];

    if (!left || !sizes || !fgets(pages, sizeof pages, sizes))
        abort();
    fclose(sizes);

    rlim_t limit = strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) +
                   (strtoull(left, NULL, 10) << 20);
    if (setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}))
        abort();
}
