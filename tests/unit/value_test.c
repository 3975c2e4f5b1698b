/* The spellings that each type takes, and what is said about those that it does not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "value/detect.h"
#include "value/value.h"

/* An outcome that starts with `!` is a part of the cause. Any other is the stored spelling. */
struct spelling {
    const char *raw;
    const char *outcome;
};

static const struct type bigint = {.kind = TYPE_BIGINT};
static const struct type decimal = {.kind = TYPE_DECIMAL};
static const struct type date = {.kind = TYPE_DATE};
static const struct type timestamp = {.kind = TYPE_TIMESTAMP};
static const struct value_options no_options;

static bool is_outcome(const struct spelling *spelling, const char *cause, struct slice clean)
{
    bool right = spelling->outcome[0] == '!'
                     ? cause && strstr(cause, spelling->outcome + 1)
                     : !cause && slice_equal(clean, slice_of(spelling->outcome));

    if (!right)
        print_error("%s gave: %s\n", spelling->raw, cause ? cause : slice_escape(clean).string);
    return right;
}

static void check(struct type type, struct value_options options, const struct spelling *cases,
                  size_t count)
{
    size_t wrong = 0;

    for (size_t i = 0; i < count; i++) {
        char scratch[VALUE_MAX];
        struct slice clean = {0};
        const char *cause = value_clean(type, &options, slice_of(cases[i].raw), scratch, &clean);

        wrong += !is_outcome(&cases[i], cause, clean);
    }
    assert_int_equal(wrong, 0);
}

static void bigints_are_whole_and_in_range(void **state)
{
    static const struct spelling cases[] = {
        {"0", "0"},
        {"-0", "0"},
        {"007", "7"},
        {"7.0", "7"},
        {"+7.", "7"},
        {"1.2e3", "1200"},
        {"1e+05", "100000"},
        {"0e999999999999", "0"},
        {"1,234,567", "1234567"},
        {"0012-", "-12"},
        {"9223372036854775807", "9223372036854775807"},
        {"-9223372036854775808", "-9223372036854775808"},
        {"1.234567890123E+12", "1234567890123"},
        {"9223372036854775808", "!out of range"},
        {"-9223372036854775809", "!out of range"},
        {"18446744073709551617", "!out of range"},
        {"5.5", "!not a whole number"},
        {"7.31E+15", "!rounded by a spreadsheet"},
        {"1.23E+08", "!rounded by a spreadsheet"},
        {"1E+12", "!rounded by a spreadsheet"},
        {"1,234", "!decimal_mark"},
        {"0x1F", "!is not a bigint"},
        {"1_000", "!is not a bigint"},
        {"--1", "!is not a bigint"},
        {"-1-", "!is not a bigint"},
        {"-", "!null option"},
    };

    (void)state;
    check(bigint, no_options, cases, COUNT_OF(cases));
}

static void decimals_are_exact(void **state)
{
    static const struct spelling cases[] = {
        {"2.50", "2.5"},
        {".5", "0.5"},
        {"-.50", "-0.5"},
        {"-0.00", "0"},
        {"100", "100"},
        {"1e-7", "0.0000001"},
        {"7.31E+15", "7310000000000000"},
        {"0.00120e2", "0.12"},
        {"0.10000000000000001", "0.10000000000000001"},
        {"123456789012345678901234567890.5", "123456789012345678901234567890.5"},
        {"1,234.50", "1234.5"},
        {"12,34,567.5", "1234567.5"},
        {"1 234.5", "1234.5"},
        {"1'234'567", "1234567"},
        {"(1,234.50)", "-1234.5"},
        {"\u22125", "-5"},
        {"5.25+", "5.25"},
        {"12,5", "!decimal_mark = ','"},
        {"1,234", "!set decimal_mark"},
        {"0,123", "!decimal_mark = ','"},
        {"1.234,5", "!decimal_mark = ','"},
        {"1,23,4", "!is not a decimal"},
        {"1,2345,678", "!is not a decimal"},
        {"1,234 567.0", "!is not a decimal"},
        {"12,5O", "!is not a decimal"},
        {"1.2.3", "!is not a decimal"},
        {".", "!is not a decimal"},
        {"1e", "!is not a decimal"},
        {"(5", "!is not a decimal"},
        {"(-5)", "!is not a decimal"},
        {"$5", "!currency"},
        {"5%", "!percent"},
        {"NaN", "!null option"},
        {"-Infinity", "!null option"},
        {"1e1000", "!1000 digits"},
        {"1e-1001", "!1000 digits"},
        {"1e99999999999999999999", "!1000 digits"},
    };
    static const struct spelling doubles[] = {
        {"1.50", "1.5"},
        {"1.0E-003", "0.001"},
        {"1e309", "!out of range"},
        {"x", "!not a double"},
    };

    (void)state;
    check(decimal, no_options, cases, COUNT_OF(cases));
    check((struct type){.kind = TYPE_DOUBLE}, no_options, doubles, COUNT_OF(doubles));
}

static void sized_decimals_are_padded_and_never_rounded(void **state)
{
    static const struct spelling money[] = {
        {"1", "1.00"},
        {"999.99", "999.99"},
        {"-0.00", "0.00"},
        {"1.2300", "1.23"},
        {"-0.5", "-0.50"},
        {"1.005", "!nothing is rounded"},
        {"1000.00", "!precision"},
    };
    static const struct spelling share[] = {
        {"0.50", "0.50"}, {"0", "0.00"}, {"1.00", "!precision"}};
    static const struct spelling id[] = {{"12.0", "12"}, {"7.31E+15", "!spreadsheet"}};

    (void)state;
    check((struct type){TYPE_DECIMAL, 5, 2}, no_options, money, COUNT_OF(money));
    check((struct type){TYPE_DECIMAL, 2, 2}, no_options, share, COUNT_OF(share));
    check((struct type){TYPE_DECIMAL, 20, 0}, no_options, id, COUNT_OF(id));
}

static void the_decimal_mark_settles_commas_and_points(void **state)
{
    static const struct spelling comma[] = {
        {"12,5", "12.5"},
        {"1,234", "1.234"},
        {"1.234", "1234"},
        {"1.234.567,80", "1234567.8"},
        {"1\u00A0234,5", "1234.5"},
        {"1\u202F234", "1234"},
        {"1,2E+03", "1200"},
        {"2.50", "!decimal_mark is ','"},
        {"0.123", "!decimal_mark is ','"},
    };
    static const struct spelling point[] = {
        {"1,234", "1234"},
        {"1.234", "1.234"},
        {"12,5", "!decimal_mark is '.'"},
    };

    (void)state;
    check(decimal, (struct value_options){.decimal_mark = ','}, comma, COUNT_OF(comma));
    check(decimal, (struct value_options){.decimal_mark = '.'}, point, COUNT_OF(point));
}

static void booleans_have_two_spellings(void **state)
{
    static const struct spelling cases[] = {
        {"TRUE", "true"},
        {"t", "true"},
        {"Yes", "true"},
        {"Y", "true"},
        {"1", "true"},
        {"on", "true"},
        {"1.0", "true"},
        {"False", "false"},
        {"f", "false"},
        {"NO", "false"},
        {"n", "false"},
        {"0", "false"},
        {"Off", "false"},
        {"0.0", "false"},
        {"2", "!is not a boolean"},
        {"tru", "!is not a boolean"},
    };
    bool flag = false;

    (void)state;
    check((struct type){.kind = TYPE_BOOLEAN}, no_options, cases, COUNT_OF(cases));
    assert_false(value_read_flag(slice_of("on"), &flag) || value_read_flag(slice_of(""), &flag));
}

static void dates_are_read_and_never_guessed(void **state)
{
    static const char *const same_day[] = {
        "2026-03-05",
        "2026/3/5",
        "2026.03.05",
        "20260305",
        "05.03.2026",
        "5.3.2026",
        "5 Mar 2026",
        "05-MAR-2026",
        "05MAR2026",
        "5. March 2026",
        "5th March, 2026",
        "Mar 5, 2026",
        "Mar. 05 2026",
        "Thursday, March 5, 2026",
        "2026-Mar-05",
        "2026-03-05 00:00:00.000",
        "2026-03-05T00:00:00Z",
        "Mar  5 2026 12:00AM",
    };
    static const struct spelling cases[] = {
        {"2024-02-29", "2024-02-29"},
        {"2000-02-29", "2000-02-29"},
        {"0001-01-01", "0001-01-01"},
        {"9999-12-31", "9999-12-31"},
        {"1 Sept 2026", "2026-09-01"},
        {"1900-02-29", "!not a day of the calendar"},
        {"2026-04-31", "!not a day of the calendar"},
        {"2026-13-01", "!not a day of the calendar"},
        {"2026-01-00", "!not a day of the calendar"},
        {"0000-01-01", "!not a day of the calendar"},
        {"0000-00-00", "!null option"},
        {"03/04/2026", "!date_order"},
        {"31/12/2026", "!date_order"},
        {"03-04-2026", "!date_order"},
        {"12.31.2026", "!date_order"},
        {"05-MAR-26", "!century"},
        {"3/4/26", "!century"},
        {"Fri, 5 Mar 2026", "!wrong day of the week"},
        {"46086", "!is a number"},
        {"2026-03-05 10:00", "!declare the column as timestamp"},
        {"2026-03-05 00:00+01", "!declare the column as timestamp"},
        {"2026-03/05", "!is not a date"},
        {"2026-03", "!is not a date"},
        {"Mar 2026", "!is not a date"},
        {"03/04/2026x", "!is not a date"},
    };
    static const struct spelling dmy[] = {
        {"03/04/2026", "2026-04-03"},
        {"3-4-2026", "2026-04-03"},
        {"2026/03/04", "2026-03-04"},
        {"12/31/2026", "!check date_order"},
    };
    static const struct spelling mdy[] = {
        {"03/04/2026", "2026-03-04"},
        {"03.04.2026", "2026-03-04"},
        {"3 Apr 2026", "2026-04-03"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(same_day); i++)
        check(date, no_options, &(struct spelling){same_day[i], "2026-03-05"}, 1);
    check(date, no_options, cases, COUNT_OF(cases));
    check(date, (struct value_options){.date_order = DATE_ORDER_DMY}, dmy, COUNT_OF(dmy));
    check(date, (struct value_options){.date_order = DATE_ORDER_MDY}, mdy, COUNT_OF(mdy));
}

static void timestamps_become_utc(void **state)
{
    static const char *const same_datetime[] = {
        "2026-03-05 15:04:00",
        "2026-03-05T15:04:00Z",
        "2026-03-05t15:04z",
        "2026-03-05 15:04",
        "2026-03-05 15:04:00.000000000000",
        "2026-03-05T15:04:00.000Z",
        "2026-03-05 3:04 PM",
        "2026-03-05 3:04\u202Fpm",
        "2026-03-05 16:04:00+01",
        "2026-03-05T20:34:00+0530",
        "2026-03-05 10:04:00.0000000 -05:00",
        "2026-03-05 15:23:32+00:19:32",
        "2026-03-05 15:04:00 UTC",
        "2026-03-05 15:04:00 +0000 UTC",
        "2026-03-05 17:04 GMT+2",
        "20260305T150400Z",
        "20260305150400",
        "20260305 15:04:00",
        "05.03.2026, 15:04",
        "05-MAR-2026 03.04.00.000000 PM +00:00",
        "Mar  5 2026  3:04:00:000PM",
        "2026-03-05-15.04.00.000000",
        "05MAR2026:15:04:00",
        "05/Mar/2026:16:04:00 +0100",
        "Thu, 05 Mar 2026 15:04:00 GMT",
        "Thu Mar  5 15:04:00 UTC 2026",
        "Thu Mar 05 15:04:00 2026 UTC",
    };
    static const struct spelling cases[] = {
        {"2026-03-05", "2026-03-05 00:00:00"},
        {"2026-03-05 12:30 AM", "2026-03-05 00:30:00"},
        {"2026-03-05 12 PM", "2026-03-05 12:00:00"},
        {"2026-12-31 24:00", "2027-01-01 00:00:00"},
        {"2026-03-05T10:00:00.120Z", "2026-03-05 10:00:00.12"},
        {"2026-03-05 10:00:10.0", "2026-03-05 10:00:10"},
        {"2026-03-05 10:00:00,000000001", "2026-03-05 10:00:00.000000001"},
        {"2024-03-01 00:30:00+01:00", "2024-02-29 23:30:00"},
        {"2026-01-01 00:00:00+14", "2025-12-31 10:00:00"},
        {"2026-03-05 10:00:00.1234567891", "!nothing is rounded"},
        {"2026-03-05 24:00:01", "!does not exist"},
        {"2026-03-05 10:60:00", "!does not exist"},
        {"2016-12-31 23:59:60", "!does not exist"},
        {"2026-03-05 13:00 PM", "!does not exist"},
        {"2026-03-05 10:00:00 CET", "!write an offset"},
        {"2026-03-05 10:00:00 Europe/Paris", "!write an offset"},
        {"Thu Mar  5 15:04:00 EST 2026", "!write an offset"},
        {"0001-01-01 00:00:00+01", "!outside the years"},
        {"9999-12-31 23:59:59-01", "!outside the years"},
        {"3/5/2026 3:04 PM", "!date_order"},
        {"1772704800", "!is a number"},
        {"2026-03-05-05:00", "!is not a timestamp"},
        {"2026-03-05 10.50", "!is not a timestamp"},
        {"2026-03-05 10", "!is not a timestamp"},
        {"2026-03-05 10:00:00.", "!is not a timestamp"},
        {"2026-03-05 10:00:00+25", "!is not a timestamp"},
        {"0044-03-15 10:00:00 BC", "!is not a timestamp"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(same_datetime); i++)
        check(timestamp, no_options, &(struct spelling){same_datetime[i], "2026-03-05 15:04:00"},
              1);
    check(timestamp, no_options, cases, COUNT_OF(cases));
}

static void check_sequence(const struct spelling *values, size_t count, enum type_kind settled)
{
    enum type_kind kind = TYPE_TEXT;

    for (size_t i = 0; i < count; i++) {
        char scratch[VALUE_MAX];
        struct slice clean = {0};
        const char *cause = value_clean_sequence(&kind, slice_of(values[i].raw), scratch, &clean);

        assert_true(is_outcome(&values[i], cause, clean));
        assert_true(!cause || strstr(cause, "declare the column's type"));
    }
    assert_int_equal(kind, settled);
}

static void the_first_good_value_settles_a_sequence(void **state)
{
    static const struct spelling numbers[] = {
        {"v1", "!neither"},
        {"2026-02-30", "!not a valid ISO"},
        {"05.03.2026", "!neither"},
        {"20260305", "20260305"},
        {"007", "7"},
        {"-1.50", "-1.5"},
        {"1e+05", "100000"},
        {"2026-03-05", "!first value"},
        {"1,234.5", "!first value"},
        {"(1)", "!first value"},
        {"7.31E+15", "!first value"},
    };
    static const struct spelling times[] = {
        {"2026-03-05", "2026-03-05 00:00:00"},
        {"2026-03-05 09:00", "2026-03-05 09:00:00"},
        {"2026-03-05T10:00:00+01:00", "2026-03-05 09:00:00"},
        {"20260305", "!first value"},
        {"5 Mar 2026", "!first value"},
    };

    (void)state;
    check_sequence(numbers, COUNT_OF(numbers), TYPE_DECIMAL);
    check_sequence(times, COUNT_OF(times), TYPE_TIMESTAMP);
}

static void detection_finds_the_narrowest_type(void **state)
{
    static const struct {
        const char *values[2];
        enum type_kind kind;
    } cases[] = {
        {{"1", "-9223372036854775808"}, TYPE_BIGINT},
        {{"20260305", "NULL"}, TYPE_BIGINT},
        {{"1", "1.10"}, TYPE_DECIMAL},
        {{"1", "9223372036854775808"}, TYPE_DECIMAL},
        {{"1.5", "1e-7"}, TYPE_DOUBLE},
        {{"true", " N"}, TYPE_BOOLEAN},
        {{"2026-03-05", "5 Mar 2026"}, TYPE_DATE},
        {{"2026-03-05", "2026-03-05T00:00:00Z"}, TYPE_TIMESTAMP},
        {{"1", "007"}, TYPE_TEXT},
        {{"1", "+4930123"}, TYPE_TEXT},
        {{"1", "2026-03-05"}, TYPE_TEXT},
        {{"2026-03-05", "03/04/2026"}, TYPE_TEXT},
        {{"2", "true"}, TYPE_TEXT},
        {{"\\N", " "}, TYPE_TEXT},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        unsigned type_mask =
            detect_value(slice_of(cases[i].values[0])) | detect_value(slice_of(cases[i].values[1]));

        if (detect_type(type_mask).kind != cases[i].kind)
            fail_msg("%s and %s", cases[i].values[0], cases[i].values[1]);
    }
}

static void check_shortcut(struct slice raw)
{
    static const char *const earlier[] = {"1", "1.5", "1e5", "2026-03-05 10:00", "2026-03-05"};

    for (size_t i = 0; i < COUNT_OF(earlier); i++) {
        unsigned type_mask = detect_value(slice_of(earlier[i]));

        if (detect_is_nothing_new(type_mask, raw) &&
            detect_type(type_mask | detect_value(raw)).kind != detect_type(type_mask).kind)
            fail_msg("%s after %s", slice_escape(raw).string, earlier[i]);
    }
}

static void the_shortcut_of_detection_hides_no_change(void **state)
{
    static const char alphabet[] = "07.-x";
    const size_t letters = sizeof alphabet - 1;
    char number[9];

    (void)state;
    for (size_t size = 1, count = letters; size <= sizeof number; size++, count *= letters) {
        for (size_t code = 0; code < count; code++) {
            for (size_t i = 0, rest = code; i < size; i++, rest /= letters)
                number[i] = alphabet[rest % letters];
            check_shortcut((struct slice){number, size});
        }
    }
    for (size_t at = 0; at < DATETIME_SECONDS_SIZE; at++) {
        for (int byte = ' '; byte <= 'Z'; byte++) {
            char datetime[] = "2000-02-29 23:59:59";

            datetime[at] = (char)byte;
            check_shortcut(slice_of(datetime));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bigints_are_whole_and_in_range),
        cmocka_unit_test(decimals_are_exact),
        cmocka_unit_test(sized_decimals_are_padded_and_never_rounded),
        cmocka_unit_test(the_decimal_mark_settles_commas_and_points),
        cmocka_unit_test(booleans_have_two_spellings),
        cmocka_unit_test(dates_are_read_and_never_guessed),
        cmocka_unit_test(timestamps_become_utc),
        cmocka_unit_test(the_first_good_value_settles_a_sequence),
        cmocka_unit_test(detection_finds_the_narrowest_type),
        cmocka_unit_test(the_shortcut_of_detection_hides_no_change),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
