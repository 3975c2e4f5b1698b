/* The locks on data.mdb. They belong to a descriptor, so each one here stands for a process. */
#include "storage_support.h"

#include "storage/kv/file_locks.h"

static void a_writer_excludes_everyone_until_it_closes(void **state)
{
    int writer = fixture_open_file(KV_FILE);
    int other = fixture_open_file(KV_FILE);

    (void)state;
    assert_ok(locks_take_file(writer, true));
    assert_int_equal(locks_take_file(other, true), EBUSY);
    assert_int_equal(locks_take_file(other, false), EBUSY);
    assert_message("the store is in use by another process");
    assert_true(locks_has_writer(other));
    assert_false(locks_has_writer(writer));

    /* Closing any descriptor of a file would drop a traditional POSIX lock. */
    close(fixture_open_file(KV_FILE));
    assert_true(locks_has_writer(other));
    close(writer);
    assert_false(locks_has_writer(other));
    assert_ok(locks_take_file(other, true));
    close(other);
}

static void readers_share_the_file_and_exclude_a_writer(void **state)
{
    int readers[] = {fixture_open_file(KV_FILE), fixture_open_file(KV_FILE)};
    int writer = fixture_open_file(KV_FILE);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        assert_ok(locks_take_file(readers[i], false));
    assert_false(locks_has_writer(writer));
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        assert_int_equal(locks_take_file(writer, true), EBUSY);
        close(readers[i]);
    }
    assert_ok(locks_take_file(writer, true));
    close(writer);
}

static int observe(size_t transaction)
{
    int fd = fixture_open_file(KV_FILE);

    assert_ok(locks_observe(fd, transaction));
    return fd;
}

static size_t oldest(int fd)
{
    size_t transaction = 0;

    assert_ok(locks_find_oldest(fd, &transaction));
    return transaction;
}

static void the_writer_finds_the_oldest_observer_in_any_order(void **state)
{
    int writer = fixture_open_file(KV_FILE);
    int observers[] = {observe(900), observe(8), observe(7), observe(INT32_MAX), observe(7)};

    (void)state;
    assert_ok(locks_take_file(writer, true));
    int first = observe(1);
    assert_int_equal(oldest(writer), 1);
    close(first);
    assert_int_equal(oldest(writer), 7);
    close(observers[2]);
    assert_int_equal(oldest(writer), 7);
    close(observers[4]);
    assert_int_equal(oldest(writer), 8);
    close(observers[1]);
    assert_int_equal(oldest(writer), 900);
    close(observers[0]);
    assert_int_equal(oldest(writer), INT32_MAX);
    close(observers[3]);
    assert_int_equal(oldest(writer), SIZE_MAX);
    close(writer);
}

static void a_lock_on_the_whole_store_is_no_observer(void **state)
{
    int reader = fixture_open_file(KV_FILE);
    int other = fixture_open_file(KV_FILE);

    (void)state;
    assert_ok(locks_take_file(reader, false));
    assert_int_equal(oldest(other), SIZE_MAX);
    close(reader);
    close(other);
}

static void expect_outcome(int fd, bool is_observer, int outcome, bool should_join)
{
    bool joins = !should_join;

    assert_int_equal(locks_check_earlier_release(fixture.directory, fd, is_observer, &joins),
                     outcome);
    assert_int_equal(joins, should_join);
}

static void only_an_observer_joins_an_earlier_release_that_is_running(void **state)
{
    struct flock first_byte = {.l_type = F_RDLCK, .l_len = 1};
    int fd = fixture_open_file(KV_FILE);

    (void)state;
    expect_outcome(fd, false, 0, false);
    expect_outcome(fd, true, 0, false);

    int earlier = fixture_open_file(KV_READERS_FILE);
    assert_ok(fcntl(earlier, F_SETLK, &first_byte));
    expect_outcome(fd, true, 0, true);
    /* The check has closed lock.mdb, which dropped this process's traditional lock. */
    assert_ok(fcntl(earlier, F_SETLK, &first_byte));
    expect_outcome(fd, false, EBUSY, false);
    assert_message("in use by an earlier release of upsertfs");

    close(earlier);
    expect_outcome(fd, false, 0, false);
    expect_outcome(fd, true, 0, false);
    close(fd);
}

static void a_failed_call_is_not_taken_for_another_process(void **state)
{
    size_t transaction;

    (void)state;
    assert_int_equal(locks_take_file(-1, true), EBADF);
    assert_message("cannot lock the store");
    assert_int_equal(locks_observe(-1, 5), EBADF);
    assert_int_equal(locks_find_oldest(-1, &transaction), EBADF);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_writer_excludes_everyone_until_it_closes),
        FILE_TEST(readers_share_the_file_and_exclude_a_writer),
        FILE_TEST(the_writer_finds_the_oldest_observer_in_any_order),
        FILE_TEST(a_lock_on_the_whole_store_is_no_observer),
        FILE_TEST(only_an_observer_joins_an_earlier_release_that_is_running),
        cmocka_unit_test(a_failed_call_is_not_taken_for_another_process),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
