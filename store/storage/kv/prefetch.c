#include "storage/kv/prefetch.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    SCAN_THRESHOLD = 4,
    /* Advise again after this many reads: it may be a new scan, and the pages may be evicted. */
    REPEAT_INTERVAL = 256,
    ADVICE_MAX = 128 << 10, /* Linux may truncate larger MADV_WILLNEED requests */
};

void prefetch_fetch(struct slice record)
{
    size_t lead = (uintptr_t)record.data % (size_t)sysconf(_SC_PAGESIZE);
    char *start = (char *)record.data - lead;

    for (size_t done = 0; done < lead + record.size; done += ADVICE_MAX)
        madvise(start + done, min(lead + record.size - done, ADVICE_MAX), MADV_WILLNEED);
}

bool prefetch_is_due(struct prefetch *prefetch, uintptr_t stretch, unsigned threshold)
{
    atomic_uintptr_t *recent = &prefetch->recent[stretch % PREFETCH_PLACES].stretch;
    atomic_uint *reads = &prefetch->recent[stretch % PREFETCH_PLACES].reads;

    if (atomic_load_explicit(recent, memory_order_relaxed) != stretch) {
        atomic_store_explicit(recent, stretch, memory_order_relaxed);
        atomic_store_explicit(reads, 0, memory_order_relaxed);
    }
    return (atomic_fetch_add_explicit(reads, 1, memory_order_relaxed) + 1) % REPEAT_INTERVAL ==
           threshold;
}

void prefetch_note(struct prefetch *prefetch, struct slice record)
{
    if (prefetch_is_due(prefetch, (uintptr_t)record.data / PREFETCH_REGION, SCAN_THRESHOLD))
        prefetch_fetch((struct slice){record.data - (uintptr_t)record.data % PREFETCH_REGION,
                                      (size_t)2 * PREFETCH_REGION});
    else if (record.size > ADVICE_MAX / 4)
        prefetch_fetch(record);
}
