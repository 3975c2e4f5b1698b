/* Reading the limits of control groups, from a directory that stands in for the kernel's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/cgroup.h"

static int enter_directory(void **state)
{
    char name[] = "cgroup-XXXXXX";

    (void)state;
    return mkdtemp(name) ? chdir(name) : -1;
}

static int leave_directory(void **state)
{
    (void)state;
    return chdir("..");
}

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void expect_limits(uint64_t memory, uint64_t processors)
{
    const struct cgroup_limits limits = cgroup_read_limits("memberships", ".");

    assert_int_equal(limits.memory, memory);
    assert_int_equal(limits.processors, processors);
}

static void the_lowest_limit_of_any_ancestor_holds(void **state)
{
    (void)state;
    expect_limits(UINT64_MAX, UINT64_MAX);
    put("memberships", "0::/slice/unit\n");
    mkdir("slice", 0700);
    mkdir("slice/unit", 0700);
    put("slice/unit/memory.max", "max\n");
    put("slice/unit/cpu.max", "max 100000\n");
    expect_limits(UINT64_MAX, UINT64_MAX);

    put("slice/memory.max", "5000\n");
    put("slice/cpu.max", "150000 100000\n");
    expect_limits(5000, 2);
    put("slice/unit/memory.high", "4000\n");
    put("cpu.max", "1000 100000\n");
    expect_limits(4000, 1);
}

static void version_1_has_a_hierarchy_for_each_controller(void **state)
{
    (void)state;
    put("memberships", "4:memory:/seen/only/by/the/host\n3:cpu,cpuacct:/\n0::/\n");
    mkdir("memory", 0700);
    mkdir("cpu,cpuacct", 0700);
    put("memory/memory.limit_in_bytes", "7000\n");
    put("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    expect_limits(7000, UINT64_MAX);
    put("cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
    expect_limits(7000, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_lowest_limit_of_any_ancestor_holds, enter_directory,
                                        leave_directory),
        cmocka_unit_test_setup_teardown(version_1_has_a_hierarchy_for_each_controller,
                                        enter_directory, leave_directory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
