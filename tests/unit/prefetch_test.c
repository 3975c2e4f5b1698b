/* Read-ahead. This file's madvise takes the place of the C library's, and records the advice. */
#include "storage_support.h"

#include <sys/mman.h>

#include "storage/kv/prefetch.h"

enum {
    MIB = 1 << 20,
    MAP_SIZE = 64 * MIB,
    UNIT = 4 << 10, /* every page size is a multiple of it */
    RECORD_SIZE = 16 << 10,
    KERNEL_ADVICE_MAX = 128 << 10,
};

static char *reserved;
static char *map; /* aligned to a MiB. It cannot be read: prefetching must only advise. */
static bool is_advised[MAP_SIZE / UNIT];
static size_t advised_bytes;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int madvise(void *start, size_t size, int advice)
{
    size_t offset = (size_t)((char *)start - map);

    assert_int_equal(advice, MADV_WILLNEED);
    assert_int_equal(offset % (size_t)sysconf(_SC_PAGESIZE), 0);
    assert_in_range(size, 1, KERNEL_ADVICE_MAX);
    assert_in_range(offset, 0, MAP_SIZE - size);
    for (size_t at = offset; at < offset + size; at += UNIT)
        is_advised[at / UNIT] = true;
    advised_bytes += size;
    return 0;
}

static int forget_advice(void **state)
{
    (void)state;
    memset(is_advised, 0, sizeof is_advised);
    advised_bytes = 0;
    return 0;
}

static bool is_all_advised(size_t offset, size_t size)
{
    for (size_t unit = offset / UNIT; unit <= (offset + size - 1) / UNIT; unit++)
        if (!is_advised[unit])
            return false;
    return true;
}

/* Returns whether the record had been read ahead. */
static bool read_record(struct prefetch *prefetch, size_t offset)
{
    bool was_advised = is_all_advised(offset, RECORD_SIZE);

    prefetch_note(prefetch, (struct slice){map + offset, RECORD_SIZE});
    return was_advised;
}

static void fetching_covers_the_record_and_little_more(void **state)
{
    static const size_t sizes[] = {1, UNIT, KERNEL_ADVICE_MAX, KERNEL_ADVICE_MAX + 1, 3 * MIB + 5};
    static const size_t offsets[] = {MIB, MIB + 1, 2 * MIB - 1};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t j = 0; j < COUNT_OF(offsets); j++) {
            forget_advice(state);
            prefetch_fetch((struct slice){map + offsets[j], sizes[i]});
            assert_true(is_all_advised(offsets[j], sizes[i]));
            assert_true(advised_bytes < sizes[i] + (size_t)sysconf(_SC_PAGESIZE));
        }
    }
}

static void scattered_reads_are_not_read_ahead(void **state)
{
    struct prefetch prefetch = {0};

    (void)state;
    for (size_t offset = 0; offset < MAP_SIZE; offset += MIB) {
        read_record(&prefetch, offset);
        read_record(&prefetch, offset + RECORD_SIZE);
    }
    assert_int_equal(advised_bytes, 0);
}

static void a_scan_is_read_ahead_after_its_first_records(void **state)
{
    struct prefetch prefetch = {0};
    size_t misses = 0;

    (void)state;
    for (size_t offset = 0; offset < MAP_SIZE / 2; offset += RECORD_SIZE)
        misses += !read_record(&prefetch, offset);
    assert_in_range(misses, 2, 8);
    assert_true(advised_bytes <= 3 * MAP_SIZE / 2);
}

static void two_scans_at_once_are_both_read_ahead(void **state)
{
    struct prefetch prefetch = {0};
    size_t misses = 0;

    (void)state;
    for (size_t offset = 0; offset < 8 * MIB; offset += RECORD_SIZE) {
        misses += !read_record(&prefetch, offset);
        misses += !read_record(&prefetch, offset + 21 * MIB);
    }
    assert_in_range(misses, 4, 16);
}

static void a_place_that_is_scanned_repeatedly_is_advised_again(void **state)
{
    struct prefetch prefetch = {0};

    for (int round = 0; round < 2; round++) {
        forget_advice(state);
        for (size_t i = 0; i < 1000; i++)
            read_record(&prefetch, i * RECORD_SIZE % MIB);
        assert_true(is_all_advised(0, MIB));
    }
}

static int reserve_map(void **state)
{
    (void)state;
    reserved = mmap(NULL, MAP_SIZE + MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved == MAP_FAILED)
        return -1;
    map = reserved + (MIB - (uintptr_t)reserved % MIB);
    return 0;
}

static int release_map(void **state)
{
    (void)state;
    return munmap(reserved, MAP_SIZE + MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fetching_covers_the_record_and_little_more),
        cmocka_unit_test_setup(scattered_reads_are_not_read_ahead, forget_advice),
        cmocka_unit_test_setup(a_scan_is_read_ahead_after_its_first_records, forget_advice),
        cmocka_unit_test_setup(two_scans_at_once_are_both_read_ahead, forget_advice),
        cmocka_unit_test(a_place_that_is_scanned_repeatedly_is_advised_again),
    };

    return cmocka_run_group_tests(tests, reserve_map, release_map);
}
