/* Random values against references that share no code with the product. SEED=N replays a run. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/memory.h"
#include "value/key.h"

enum {
    ROUNDS = 50000,
    /* Random decimals have their digits among this many places on each side of the point. */
    PLACES = 300,
};

struct part {
    char bytes[VALUE_MAX + KEY_PART_OVERHEAD];
    size_t size;
};

static uint64_t random_state;

static uint64_t random_bits(void)
{
    uint64_t bits = random_state += UINT64_C(0x9E3779B97F4A7C15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static int64_t random_below(int64_t limit)
{
    return (int64_t)(random_bits() % (uint64_t)limit);
}

static int sign_of(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static struct part part_of(struct type type, struct slice clean)
{
    struct part part;

    part.size = (size_t)(key_write_part(part.bytes, type, clean) - part.bytes);
    assert_in_range(part.size, 1, clean.size + KEY_PART_OVERHEAD);
    return part;
}

/* Checks that cleaning again changes nothing, and that taking the part gives the value back. */
static struct part encode(struct type type, const char *raw, const char *expected)
{
    static const struct value_options no_options;
    char scratch[VALUE_MAX];
    char other[VALUE_MAX];
    struct slice clean;
    struct slice again;

    if (value_clean(type, &no_options, slice_of(raw), scratch, &clean) ||
        (expected && !slice_equal(clean, slice_of(expected))))
        fail_msg("%s was not cleaned as it should be", raw);
    assert_null(value_clean(type, &no_options, clean, other, &again));
    assert_true(slice_equal(again, clean));

    struct part part = part_of(type, clean);
    struct slice key = {part.bytes, part.size + 1};

    part.bytes[part.size] = (char)random_bits();
    assert_int_not_equal(part.bytes[0], 0);
    assert_true(slice_equal(key_take_part(&key, type, other), clean));
    assert_int_equal(key.size, 1);
    return part;
}

/* Only the bytes that both have may decide, or a following part could change the order. */
static void assert_order(struct part a, struct part b, int order)
{
    assert_int_equal(sign_of(memcmp(a.bytes, b.bytes, a.size < b.size ? a.size : b.size), 0),
                     order);
    if (order == 0)
        assert_int_equal(a.size, b.size);
}

static struct part encode_whole(enum type_kind kind, int64_t number)
{
    char raw[32];

    snprintf(raw, sizeof raw, "%" PRId64, number);
    return encode((struct type){.kind = kind}, raw, raw);
}

static void whole_numbers_keep_their_order(void **state)
{
    (void)state;
    for (int i = 0; i < ROUNDS; i++) {
        int64_t a = (int64_t)random_bits() >> random_below(64);
        int64_t b = (int64_t)random_bits() >> random_below(64);

        assert_order(encode_whole(TYPE_BIGINT, a), encode_whole(TYPE_BIGINT, b), sign_of(a, b));
        assert_order(encode_whole(TYPE_DECIMAL, a), encode_whole(TYPE_DECIMAL, b), sign_of(a, b));
    }
    for (int bits = 0; bits < 64; bits++) {
        assert_order(encode_whole(TYPE_BIGINT, (INT64_MAX >> bits) - 1),
                     encode_whole(TYPE_BIGINT, INT64_MAX >> bits), -1);
        assert_order(encode_whole(TYPE_BIGINT, INT64_MIN >> bits),
                     encode_whole(TYPE_BIGINT, (INT64_MIN >> bits) + 1), -1);
    }
}

/* A sign and a fixed number of places, so that magnitudes compare as strings. Returns the sign. */
static int write_random_decimal(char raw[static 2 * PLACES + 3], int64_t start)
{
    memset(raw, '0', 2 * PLACES + 2);
    for (int64_t count = random_below(6); count > 0; count--)
        raw[start + count] = "0019"[random_below(4)];
    raw[0] = random_below(2) ? '-' : '+';
    raw[PLACES + 1] = '.';
    raw[2 * PLACES + 2] = '\0';
    if (!strpbrk(raw, "19"))
        return 0;
    return raw[0] == '-' ? -1 : 1;
}

static void decimals_keep_their_order(void **state)
{
    const struct type types[] = {
        {.kind = TYPE_DECIMAL},
        {.kind = TYPE_DOUBLE},
        {TYPE_DECIMAL, 2 * PLACES, PLACES},
    };

    (void)state;
    for (int i = 0; i < ROUNDS / 2; i++) {
        char a[2 * PLACES + 3];
        char b[2 * PLACES + 3];
        struct type type = types[random_below(COUNT_OF(types))];
        int64_t start = i % 2 ? PLACES - random_below(6) : random_below(2 * PLACES - 12);
        int a_sign = write_random_decimal(a, start);
        int b_sign =
            write_random_decimal(b, i % 3 ? start + random_below(3) : random_below(PLACES));

        assert_order(encode(type, a, NULL), encode(type, b, NULL),
                     a_sign != b_sign ? sign_of(a_sign, b_sign)
                                      : a_sign * sign_of(strcmp(a + 1, b + 1), 0));
    }
    assert_order(encode(types[0], "1e-1000", NULL), encode(types[0], "9e999", NULL), -1);
}

static int write_date_and_time(char *out, size_t room, int64_t second, char joint)
{
    struct tm fields;

    gmtime_r(&(time_t){second}, &fields);
    return snprintf(out, room, "%04d-%02d-%02d%c%02d:%02d:%02d", fields.tm_year + 1900,
                    fields.tm_mon + 1, fields.tm_mday, joint, fields.tm_hour, fields.tm_min,
                    fields.tm_sec);
}

/* Writes the moment in a random time zone, and expects what the C library says of it in UTC. */
static struct part encode_timestamp(int64_t second, int64_t nanosecond)
{
    char raw[96];
    char expected[96];
    int minutes = (int)random_below(2 * 840) - 840;
    int size = write_date_and_time(raw, sizeof raw, second + minutes * 60, 'T');

    snprintf(raw + size, sizeof raw - size, ".%09" PRId64 "%c%02d:%02d", nanosecond,
             minutes < 0 ? '-' : '+', abs(minutes) / 60, abs(minutes) % 60);
    size = write_date_and_time(expected, sizeof expected, second, ' ');
    if (nanosecond)
        size += snprintf(expected + size, sizeof expected - size, ".%09" PRId64, nanosecond);
    while (nanosecond && expected[size - 1] == '0')
        expected[--size] = '\0';
    return encode((struct type){.kind = TYPE_TIMESTAMP}, raw, expected);
}

static const int64_t first_second = -62135596800; /* of the year 1 */
static const int64_t days_in_all = 3652059;

static void timestamps_keep_their_order(void **state)
{
    (void)state;
    for (int i = 0; i < ROUNDS; i++) {
        int64_t a = first_second + 86400 + random_below((days_in_all - 1000) * 86400);
        int64_t b = a + (random_below(1 << 26) >> random_below(32));
        int64_t a_fraction = random_below(1000000000) >> random_below(48);
        int64_t b_fraction = random_below(1000000000) >> random_below(48);

        assert_order(encode_timestamp(a, a_fraction), encode_timestamp(b, b_fraction),
                     a != b ? sign_of(a, b) : sign_of(a_fraction, b_fraction));
    }
}

static void dates_keep_their_order(void **state)
{
    const struct type date = {.kind = TYPE_DATE};
    struct part previous = encode(date, "0001-01-01", NULL);

    (void)state;
    for (int64_t day = 1; day < days_in_all - 1; day += 1 + random_below(60)) {
        char raw[96];

        write_date_and_time(raw, sizeof raw, first_second + day * 86400, '\0');

        struct part part = encode(date, raw, raw);

        assert_order(previous, part, -1);
        previous = part;
    }
    assert_order(previous, encode(date, "9999-12-31", NULL), -1);
}

static void texts_and_booleans_keep_their_order(void **state)
{
    static const char *const ascending[] = {"\x01", "a", "a\x01", "a b", "ab", "b", "\xC3\xA9"};
    const struct type text = {.kind = TYPE_TEXT};
    const struct type boolean = {.kind = TYPE_BOOLEAN};

    (void)state;
    for (size_t i = 1; i < COUNT_OF(ascending); i++)
        assert_order(encode(text, ascending[i - 1], NULL), encode(text, ascending[i], NULL), -1);
    assert_memory_equal(part_of(text, slice_of("ab")).bytes, "ab", 3);
    assert_order(encode(boolean, "no", NULL), encode(boolean, "yes", NULL), -1);
}

static void equal_values_encode_equally(void **state)
{
    const struct type decimal = {.kind = TYPE_DECIMAL};
    const struct type timestamp = {.kind = TYPE_TIMESTAMP};

    (void)state;
    for (int i = 0; i < ROUNDS; i++) {
        char raw[32];
        struct slice padded = {raw, (size_t)snprintf(raw, sizeof raw, "%" PRIu64 "%.*s.0",
                                                     random_bits() >> random_below(60) | 1,
                                                     (int)random_below(6), "00000")};

        assert_order(part_of(decimal, padded),
                     part_of(decimal, (struct slice){raw, padded.size - 2}), 0);
    }
    assert_order(part_of(timestamp, slice_of("2026-03-05")),
                 part_of(timestamp, slice_of("2026-03-05 00:00:00")), 0);
    for (enum type_kind kind = TYPE_TEXT; kind <= TYPE_TIMESTAMP; kind++) {
        char scratch[VALUE_MAX];
        struct part empty = part_of((struct type){.kind = kind}, (struct slice){0});
        struct slice key = {empty.bytes, empty.size};

        assert_true(empty.size == 1 && empty.bytes[0] == 0);
        assert_int_equal(key_take_part(&key, (struct type){.kind = kind}, scratch).size, 0);
        assert_int_equal(key.size, 0);
    }
}

/* These bytes are in users' stores. */
static void the_stored_bytes_do_not_change(void **state)
{
    static const struct {
        enum type_kind kind;
        const char *value;
        const char *bytes;
    } cases[] = {
        {TYPE_BIGINT, "258", "\x82\x01\x02"},
        {TYPE_BIGINT, "-2", "\x7E\xFE"},
        {TYPE_DECIMAL, "12.5", "\xBF\x19\x64"},
        {TYPE_DECIMAL, "-12.5", "\x40\xE6\x9B"},
        {TYPE_BOOLEAN, "true", "\x02"},
        {TYPE_DATE, "2026-03-05", "\x0C\x80\x4A"},
        {TYPE_TIMESTAMP, "2026-03-05 10:00:00", "\x32\x01\x29\x19\x40"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct part part = part_of((struct type){.kind = cases[i].kind}, slice_of(cases[i].value));

        assert_int_equal(part.size, strlen(cases[i].bytes));
        assert_memory_equal(part.bytes, cases[i].bytes, part.size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_keep_their_order),
        cmocka_unit_test(decimals_keep_their_order),
        cmocka_unit_test(timestamps_keep_their_order),
        cmocka_unit_test(dates_keep_their_order),
        cmocka_unit_test(texts_and_booleans_keep_their_order),
        cmocka_unit_test(equal_values_encode_equally),
        cmocka_unit_test(the_stored_bytes_do_not_change),
    };
    const char *seed = getenv("SEED");

    if (!seed || !slice_to_number(slice_of(seed), &random_state))
        random_state = clock_now();
    print_message("SEED=%" PRIu64 "\n", random_state);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
