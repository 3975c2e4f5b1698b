#include "base/memory.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"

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

void *memory_map(size_t size)
{
    if (is_refused())
        return checked(NULL);

    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return checked(NULL);
    madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

void memory_unmap(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}
