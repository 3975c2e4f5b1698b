/* Wrappers for all memory allocation. A failure returns NULL and sets the error message. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MEMORY_HUGE_PAGE = 2 << 20
};

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void *memory_new(size_t size) __attribute__((malloc));
void *memory_zeroed(size_t count, size_t size) __attribute__((malloc));
/* After a failure `old` is untouched. */
void *memory_resize(void *old, size_t size);
/* A copy of `size` bytes, with a NUL after them. */
char *memory_copy(const void *data, size_t size);
void memory_free(void *pointer);

/*
 * Makes room for `wanted` items in a growing array, given the address of its pointer.
 * Returns 0, or ENOMEM with the array as it was.
 */
int memory_grow(void *array, size_t *capacity, size_t wanted, size_t item_size);

/* Maps zeroed pages, huge ones if possible. Unmapping returns them to the kernel at once. */
void *memory_map(size_t size);
void memory_unmap(void *pages, size_t size);

/* Lets the kernel zero or take each mapped page until it is next written. False if it cannot. */
bool memory_free_lazily(void *pages, size_t size);

/*
 * Prefetches the cache lines after `end` for writing. Use it when appending to more lists at once
 * than the hardware prefetcher can track.
 */
static inline void memory_prefault(const char *end)
{
    __builtin_prefetch(end + 64, 1);
    __builtin_prefetch(end + 128, 1);
    __builtin_prefetch(end + 192, 1);
}

/* The bytes of the machine's physical memory, or the limit of the cgroup if that is less. */
uint64_t memory_available(void);

/* For tests: `fails` is called before each allocation, on any thread, and true makes it fail. */
void memory_set_fault(bool (*fails)(void));

#endif
