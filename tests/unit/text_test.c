/* Comparing, copying and counting digits take another path for each class of sizes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"

enum {
    SIZE_TRIED = 40
};

static void the_first_difference_decides(void **state)
{
    char low[SIZE_TRIED];
    char high[SIZE_TRIED];

    (void)state;
    for (size_t size = 0; size < SIZE_TRIED; size++) {
        for (size_t at = 0; at < SIZE_TRIED; at++) {
            memset(memset(low, 0xFF, sizeof low), 'x', at + 1);
            memset(memset(high, 0, sizeof high), 'x', at);
            high[at] = (char)0x80;

            struct slice a = {low, size};
            struct slice b = {high, size};
            assert_int_equal(slice_equal(a, b), at >= size);
            assert_int_equal(slice_compare(a, b) < 0, at < size);
            assert_int_equal(slice_compare(b, a) > 0, at < size);
            assert_true(slice_compare(a, (struct slice){low, size + 1}) < 0);
        }
    }
}

static void a_copy_has_every_byte_and_no_more(void **state)
{
    static const char letters[SIZE_TRIED + 1] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN";

    (void)state;
    for (size_t size = 0; size < SIZE_TRIED; size++) {
        char copy[SIZE_TRIED + 1] = "";

        assert_ptr_equal(slice_put(copy + 1, (struct slice){letters, size}), copy + 1 + size);
        assert_int_equal(copy[0], 0);
        assert_int_equal(strnlen(copy + 1, SIZE_TRIED), size);
        assert_memory_equal(copy + 1, letters, size);
    }
}

static void digits_are_counted_at_each_power_of_ten(void **state)
{
    uint64_t power = 1;

    (void)state;
    assert_int_equal(number_digits(0), 1);
    assert_int_equal(number_digits(UINT64_MAX), 20);
    for (size_t digits = 1; digits < 20; digits++, power *= 10) {
        assert_int_equal(number_digits(power), digits);
        assert_int_equal(number_digits(power * 10 - 1), digits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_difference_decides),
        cmocka_unit_test(a_copy_has_every_byte_and_no_more),
        cmocka_unit_test(digits_are_counted_at_each_power_of_ten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
