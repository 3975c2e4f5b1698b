#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/memory.h"
#include "base/name.h"

static void only_case_and_separators_are_ignored(void **state)
{
    (void)state;
    assert_true(name_matches_loosely(slice_of("Customer ID"), slice_of("_customer-id_")));
    assert_false(name_matches_loosely(slice_of("customer.id"), slice_of("customer_id")));
    assert_false(name_matches_loosely(slice_of("id"), slice_of("id2")));
}

static void an_exact_name_wins_and_a_loose_one_must_be_alone(void **state)
{
    static const struct {
        const char *name;
        size_t value;
    } names[] = {{"a_b", 0}, {"ab", 1}, {"net total", 2}, {"net_total", 2}, {"ab", 3}};
    struct name_index index = {0};

    (void)state;
    assert_int_equal(name_index_find(&index, slice_of("ab")), NAME_UNKNOWN);
    assert_int_equal(name_index_find_exact(&index, slice_of("ab")), NAME_UNKNOWN);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(name_index_add(&index, slice_of(names[i].name), names[i].value), 0);
    assert_int_equal(name_index_find(&index, slice_of("ab")), 1);
    assert_int_equal(name_index_find(&index, slice_of("AB")), NAME_AMBIGUOUS);
    assert_int_equal(name_index_find(&index, slice_of("NetTotal")), 2);
    assert_int_equal(name_index_find_exact(&index, slice_of("NetTotal")), NAME_UNKNOWN);
    assert_int_equal(name_index_find(&index, slice_of("net")), NAME_UNKNOWN);
    name_index_release(&index);
}

static bool always(void)
{
    return true;
}

static void names_survive_growth_and_failures_to_grow(void **state)
{
    static char names[5000][16];
    struct name_index index = {0};
    size_t failures = 0;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        snprintf(names[i], sizeof names[i], "_c%zu", i);
        memory_set_fault(always);
        failures += name_index_add(&index, slice_of(names[i]), i) != 0;
        memory_set_fault(NULL);
        assert_int_equal(name_index_add(&index, slice_of(names[i]), i), 0);
    }
    assert_int_not_equal(failures, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(name_index_find(&index, slice_of(names[i] + 1)), i);
    name_index_release(&index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_case_and_separators_are_ignored),
        cmocka_unit_test(an_exact_name_wins_and_a_loose_one_must_be_alone),
        cmocka_unit_test(names_survive_growth_and_failures_to_grow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
