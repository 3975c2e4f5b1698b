/* The moves that a state machine allows, and what becomes of the others. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/state_machine.h"

enum {
    OPEN,
    BUSY,
    CLOSED,
};

static const struct state_rule machine[] = {
    [OPEN] = {"open", STATE_BIT(BUSY) | STATE_BIT(CLOSED)},
    [BUSY] = {"busy", STATE_BIT(OPEN)},
    [CLOSED] = {"closed", 0},
};

static void an_allowed_move_gives_the_new_state(void **state)
{
    (void)state;
    assert_int_equal(state_move(machine, OPEN, BUSY), BUSY);
    assert_int_equal(state_move(machine, BUSY, OPEN), OPEN);
    assert_int_equal(state_move(machine, OPEN, CLOSED), CLOSED);
}

static void a_state_is_final_if_nothing_may_follow(void **state)
{
    (void)state;
    assert_false(state_is_final(machine, BUSY));
    assert_true(state_is_final(machine, CLOSED));
}

static void any_other_move_aborts_and_names_both_states(void **state)
{
    char said[256] = "";
    int ends[2];
    int status;

    (void)state;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        dup2(ends[1], STDERR_FILENO);
        state_move(machine, BUSY, CLOSED);
        _exit(0);
    }
    close(ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_true(read(ends[0], said, sizeof said - 1) > 0);
    assert_string_equal(said,
                        "upsertfs: internal error: the state \"closed\" cannot follow \"busy\"\n");
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_allowed_move_gives_the_new_state),
        cmocka_unit_test(a_state_is_final_if_nothing_may_follow),
        cmocka_unit_test(any_other_move_aborts_and_names_both_states),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
