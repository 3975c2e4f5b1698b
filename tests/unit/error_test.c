/* An error's kind, place and message, and how it passes between threads. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

static void the_code_decides_the_kind(void **state)
{
    static const int system_codes[] = {EIO, ENOSPC, EDQUOT, ENOMEM, EMFILE, ENFILE};

    (void)state;
    assert_int_equal(error_kind_of(0), ERROR_NONE);
    assert_int_equal(error_kind_of(ENOENT), ERROR_REQUEST);
    assert_int_equal(error_kind_of(EBADMSG), ERROR_INPUT);
    assert_int_equal(error_kind_of(EUCLEAN), ERROR_DAMAGE);
    for (size_t i = 0; i < sizeof system_codes / sizeof *system_codes; i++)
        assert_int_equal(error_kind_of(system_codes[i]), ERROR_SYSTEM);
}

static void a_place_leads_the_message_until_a_prefix_is_added(void **state)
{
    struct error error;

    (void)state;
    error_save(&error, error_at(7, 3, "bad %s", "quote"));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_int_equal(error.place.line, 7);
    assert_int_equal(error.place.column, 3);
    assert_string_equal(error.message, "line 7, column 3: bad quote");
    assert_string_equal(error_cause(&error), "bad quote");

    error_save(&error, error_prefix(EINVAL, "in %d: ", 2));
    assert_int_equal(error.place.line, 0);
    assert_string_equal(error_cause(&error), "in 2: line 7, column 3: bad quote");
}

static void a_file_name_joins_a_line_without_a_colon(void **state)
{
    (void)state;
    assert_int_equal(error_in_file(error_at_line(7, "bad"), "a.csv"), EBADMSG);
    assert_string_equal(error_message(), "a.csv line 7: bad");
    assert_int_equal(error_in_file(error_set(EINVAL, "bad"), "a.csv"), EINVAL);
    assert_string_equal(error_message(), "a.csv: bad");
}

static void a_system_error_is_never_success_or_bad_input(void **state)
{
    (void)state;
    errno = ENOENT;
    assert_int_equal(error_system("cannot open %s", "a"), ENOENT);
    assert_string_equal(error_message(), "cannot open a: No such file or directory");
    errno = 0;
    assert_int_equal(error_system("read"), EIO);
    errno = EBADMSG;
    assert_int_equal(error_system("read"), EIO);
}

static void a_long_message_is_cut_between_characters(void **state)
{
    (void)state;
    error_format("%*s\xc3\xa9", ERROR_MESSAGE_MAX - 2, "");
    assert_int_equal(strlen(error_message()), ERROR_MESSAGE_MAX - 2);
}

static void *fail_on_line_9(void *saved)
{
    error_save(saved, error_at_line(9, "theirs"));
    return NULL;
}

static void an_error_reaches_another_thread_only_when_restored(void **state)
{
    struct error saved;
    pthread_t thread;

    (void)state;
    error_format("ours");
    assert_int_equal(pthread_create(&thread, NULL, fail_on_line_9, &saved), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_string_equal(error_message(), "ours");
    assert_int_equal(error_in_file(error_restore(&saved), "a.csv"), EBADMSG);
    assert_string_equal(error_message(), "a.csv line 9: theirs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_code_decides_the_kind),
        cmocka_unit_test(a_place_leads_the_message_until_a_prefix_is_added),
        cmocka_unit_test(a_file_name_joins_a_line_without_a_colon),
        cmocka_unit_test(a_system_error_is_never_success_or_bad_input),
        cmocka_unit_test(a_long_message_is_cut_between_characters),
        cmocka_unit_test(an_error_reaches_another_thread_only_when_restored),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
