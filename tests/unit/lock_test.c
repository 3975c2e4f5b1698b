/* Each misuse is tried in a child process, since it aborts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/lock.h"

static pthread_mutex_t handle = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t turn = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t other_turn = PTHREAD_RWLOCK_INITIALIZER;

static bool aborts(void (*misuse)(void))
{
    int status = 0;
    pid_t child = fork();

    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        close(STDERR_FILENO);
        alarm(60); /* ends the child if the misuse hangs instead */
        misuse();
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

static void lock_downwards(void)
{
    mutex_lock(&table, RANK_VERSIONS);
    mutex_lock(&handle, RANK_HANDLE);
}

static void read_twice(void)
{
    rwlock_read(&turn, RANK_WRITE_LOCK);
    rwlock_read(&turn, RANK_WRITE_LOCK);
}

static void lock_two_of_one_rank(void)
{
    rwlock_write(&turn, RANK_WRITE_LOCK);
    rwlock_write(&other_turn, RANK_WRITE_LOCK);
}

static void wait_below_a_tried_lock(void)
{
    mutex_try_lock(&table, RANK_VERSIONS);
    rwlock_try_write(&turn, RANK_WRITE_LOCK);
    lock_check_order(RANK_KV_UPDATE);
}

static void unlock_what_is_not_held(void)
{
    mutex_unlock(&table);
}

static void a_wait_out_of_order_aborts_though_it_would_not_block(void **state)
{
    (void)state;
    assert_true(aborts(lock_downwards));
    assert_true(aborts(read_twice));
    assert_true(aborts(lock_two_of_one_rank));
    assert_true(aborts(wait_below_a_tried_lock));
    assert_true(aborts(unlock_what_is_not_held));
}

static void locks_are_released_in_any_order(void **state)
{
    (void)state;
    mutex_lock(&handle, RANK_HANDLE);
    rwlock_read(&turn, RANK_WRITE_LOCK);
    mutex_lock(&table, RANK_VERSIONS);
    rwlock_unlock(&turn);
    mutex_unlock(&handle);
    mutex_unlock(&table);
    lock_check_order(RANK_BARRIER);
}

static void a_try_needs_no_order_and_counts_only_if_it_succeeds(void **state)
{
    (void)state;
    mutex_lock(&table, RANK_VERSIONS);
    assert_true(rwlock_try_write(&turn, RANK_WRITE_LOCK));
    assert_false(rwlock_try_write(&turn, RANK_WRITE_LOCK));
    assert_false(mutex_try_lock(&table, RANK_VERSIONS));
    rwlock_unlock(&turn);
    mutex_unlock(&table);
    lock_check_order(RANK_BARRIER);
}

static void *use_handle(void *unused)
{
    mutex_lock(&handle, RANK_HANDLE);
    mutex_unlock(&handle);
    return unused;
}

static void each_thread_has_its_own_record(void **state)
{
    pthread_t thread;

    (void)state;
    mutex_lock(&table, RANK_VERSIONS);
    assert_int_equal(pthread_create(&thread, NULL, use_handle, NULL), 0);
    pthread_join(thread, NULL);
    mutex_unlock(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_out_of_order_aborts_though_it_would_not_block),
        cmocka_unit_test(locks_are_released_in_any_order),
        cmocka_unit_test(a_try_needs_no_order_and_counts_only_if_it_succeeds),
        cmocka_unit_test(each_thread_has_its_own_record),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
