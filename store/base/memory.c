#include "base/memory.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/error.h"
#include "base/slice.h"

static bool (*_Atomic fault)(void);

void memory_set_fault(bool (*fails)(void))
{
    atomic_store(&fault, fails);
}

static bool is_refused(void)
{
    bool (*fails)(void) = atomic_load(&fault);

    return fails && fails();
}

static void *checked(void *pointer)
{
    if (!pointer)
        error_format("out of memory");
    return pointer;
}

void *memory_new(size_t size)
{
    return checked(is_refused() ? NULL : malloc(size ? size : 1));
}

void *memory_zeroed(size_t count, size_t size)
{
    return checked(is_refused() ? NULL : calloc(count ? count : 1, size));
}

void *memory_resize(void *old, size_t size)
{
    return checked(is_refused() ? NULL : realloc(old, size ? size : 1));
}

char *memory_copy(const void *data, size_t size)
{
    char *copy = memory_new(size + 1);

    if (!copy)
        return NULL;
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

void memory_free(void *pointer)
{
    free(pointer);
}

int memory_grow(void *array, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity)
        return 0;

    size_t grown = *capacity + *capacity / 2 + 8;
    if (grown < wanted)
        grown = wanted;

    void *items;
    memcpy(&items, array, sizeof items);
    items = memory_resize(items, grown * item_size);
    if (!items)
        return ENOMEM;
    memcpy(array, &items, sizeof items);
    *capacity = grown;
    return 0;
}

/*
 * The mapping is aligned to a huge page, with an unmapped gap on each side. Without the gaps Linux
 * would merge it with an adjacent mapping, and to do so would wait for every page that other
 * threads are zeroing there.
 */
void *memory_map(size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t kept = (size + page - 1) / page * page;
    const size_t whole = kept + MEMORY_HUGE_PAGE + page;

    if (is_refused())
        return checked(NULL);

    char *pages = mmap(NULL, whole, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return checked(NULL);

    size_t lead = MEMORY_HUGE_PAGE - (uintptr_t)pages % MEMORY_HUGE_PAGE;
    munmap(pages, lead);
    munmap(pages + lead + kept, whole - lead - kept);
    madvise(pages + lead, kept, MADV_HUGEPAGE);
    return pages + lead;
}

void memory_unmap(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}

bool memory_free_lazily(void *pages, size_t size)
{
    return madvise(pages, size, MADV_FREE) == 0;
}

uint64_t memory_available(void)
{
    static _Atomic uint64_t size;

    if (!size)
        size = min((uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
                   cgroup_limits().memory);
    return size;
}
