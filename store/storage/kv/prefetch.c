#include "storage/kv/prefetch.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    STRETCH = 1 << 20,
    READS_OF_A_SCAN = 4,
    /* So many reads on, it may be another scan, and the pages may have been evicted since. */
    READS_UNTIL_AGAIN = 256,
    ADVICE_MAX = 128 << 10, /* the least that Linux cuts one piece of advice down to */
};

void prefetch_fetch(struct slice record)
{
    size_t lead = (uintptr_t)record.data % (size_t)sysconf(_SC_PAGESIZE);
    char *start = (char *)record.data - lead;

    for (size_t done = 0; done < lead + record.size; done += ADVICE_MAX)
        madvise(start + done, min(lead + record.size - done, ADVICE_MAX), MADV_WILLNEED);
}

void prefetch_note(struct prefetch *prefetch, struct slice record)
{
    uintptr_t stretch = (uintptr_t)record.data / STRETCH;
    atomic_uintptr_t *recent = &prefetch->recent[stretch % PREFETCH_PLACES].stretch;
    atomic_uint *reads = &prefetch->recent[stretch % PREFETCH_PLACES].reads;

    if (atomic_load_explicit(recent, memory_order_relaxed) != stretch) {
        atomic_store_explicit(recent, stretch, memory_order_relaxed);
        atomic_store_explicit(reads, 0, memory_order_relaxed);
    }

    unsigned count = atomic_fetch_add_explicit(reads, 1, memory_order_relaxed) + 1;
    if (count % READS_UNTIL_AGAIN == READS_OF_A_SCAN)
        prefetch_fetch(
            (struct slice){record.data - (uintptr_t)record.data % STRETCH, (size_t)2 * STRETCH});
    else if (record.size > ADVICE_MAX / 4)
        prefetch_fetch(record);
}
