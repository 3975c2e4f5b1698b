/* Huge slabs are reused, and their spares do not pile up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "load/dedupe/slab.h"

static struct slab *filled_slab(size_t size)
{
    struct slab *slab = slab_new(size);

    assert_non_null(slab);
    memset(slab->bytes, 'x', size - sizeof *slab);
    return slab;
}

static bool is_mapped(void *page)
{
    return msync(page, 1, MS_ASYNC) == 0;
}

static int drop_all_spares(void **state)
{
    (void)state;
    slab_drop_spares(SIZE_MAX);
    return 0;
}

static void a_slab_is_reused_only_after_its_last_release(void **state)
{
    struct slab *first = filled_slab(SLAB_HUGE);

    (void)state;
    first->references++;
    slab_release(first);

    struct slab *second = filled_slab(SLAB_HUGE);
    assert_ptr_not_equal(second, first);
    slab_release(first);
    assert_true(is_mapped(first));
    assert_ptr_equal(slab_new(SLAB_HUGE), first);
    slab_release(first);
    slab_release(second);
}

static void spares_make_room_for_a_slab_of_another_size(void **state)
{
    struct slab *slabs[5];
    size_t left = 0;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(slabs); i++)
        slabs[i] = filled_slab(SLAB_HUGE);
    for (size_t i = 0; i < COUNT_OF(slabs); i++)
        slab_release(slabs[i]);

    struct slab *larger = filled_slab((size_t)2 * SLAB_HUGE);
    for (size_t i = 0; i < COUNT_OF(slabs); i++)
        left += is_mapped(slabs[i]) && (uintptr_t)slabs[i] - (uintptr_t)larger >= larger->size;
    assert_int_equal(left, 3);
    slab_release(larger);
}

static void a_spare_whose_pages_the_kernel_took_is_as_good_as_new(void **state)
{
    struct slab *slab = filled_slab(SLAB_HUGE);

    (void)state;
    slab_release(slab);
    assert_int_equal(madvise(slab, SLAB_HUGE, MADV_DONTNEED), 0);
    assert_ptr_equal(filled_slab(SLAB_HUGE), slab);
    assert_int_equal(slab->size, SLAB_HUGE);
    assert_int_equal(slab->references, 1);
    slab_release(slab);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_slab_is_reused_only_after_its_last_release, drop_all_spares),
        cmocka_unit_test_teardown(spares_make_room_for_a_slab_of_another_size, drop_all_spares),
        cmocka_unit_test_teardown(a_spare_whose_pages_the_kernel_took_is_as_good_as_new,
                                  drop_all_spares),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
